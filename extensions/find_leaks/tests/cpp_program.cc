// Two shared_ptrs that keep each other, and an array that an exception makes us forget.
#include <memory>
#include <stdexcept>
#include <vector>

namespace family {

struct Person {
  std::shared_ptr<Person> spouse;
  std::vector<int> years = std::vector<int>(10);
};

void Marry() {
  auto one = std::make_shared<Person>();
  one->spouse = std::make_shared<Person>();
  one->spouse->spouse = one;
}

void Forget(int count) {
  int *volatile numbers = new int[count];
  if (numbers) throw std::runtime_error("forgotten");
}

}  // namespace family

int main() {
  family::Marry();
  try {
    family::Forget(100);
  } catch (const std::runtime_error &) {
    return 0;
  }
}
