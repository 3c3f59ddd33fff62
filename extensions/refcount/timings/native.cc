// One timing, of our library or of std::shared_ptr. benchmark.py runs it and reads the seconds.
//
//   native heapkit|shared_ptr ROW COUNT
//   native collect SHAPE COUNT
#include <cstdio>
#include <cstdlib>
#include <memory>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "refcount.h"
#include "tools/stopwatch.h"

namespace {

struct Node {
  Node *first, *second;
};

void VisitNode(void *object, hk_visitor *visitor, void *context) {
  visitor(static_cast<Node *>(object)->first, context);
  visitor(static_cast<Node *>(object)->second, context);
}

size_t destroyed;
const hk_type kNode = {"node", VisitNode, nullptr, nullptr};
const hk_type kWatchedNode = {"node", VisitNode, [](void *) { destroyed++; }, nullptr};

// Both contenders offer the same few operations on a node with two references.
struct Ours {
  class Pointer {
   public:
    explicit Pointer(void *owned = nullptr) : node_(static_cast<Node *>(owned)) {}
    Pointer(const Pointer &other) : Pointer(hk_retain(other.node_)) {}
    Pointer(Pointer &&other) noexcept : node_(other.Take()) {}
    Pointer &operator=(Pointer other) {
      std::swap(node_, other.node_);
      return *this;
    }
    ~Pointer() { hk_release(node_); }
    Node *get() const { return node_; }
    Node *Take() { return std::exchange(node_, nullptr); }

   private:
    Node *node_;
  };

  static Pointer Make() { return Pointer(hk_new(&kNode, sizeof(Node))); }

  static Pointer Make(Pointer first, Pointer second) {
    Node initial = {first.Take(), second.Take()};
    return Pointer(hk_new_from(&kNode, &initial, sizeof initial));
  }

  static void Assign(Node *owner, const Pointer &value) {
    hk_set(owner, &owner->first, value.get());
  }
};

struct Standard {
  struct Node {
    std::shared_ptr<Node> first, second;
  };
  using Pointer = std::shared_ptr<Node>;

  static Pointer Make() { return std::make_shared<Node>(); }

  static Pointer Make(Pointer first, Pointer second) {
    return std::make_shared<Node>(Node{std::move(first), std::move(second)});
  }

  // Like hk_set, this is safe while other threads use the field.
  static void Assign(Node *owner, const Pointer &value) { std::atomic_store(&owner->first, value); }
};

template <class Library>
typename Library::Pointer MakeTree(int depth) {
  if (depth == 0) return Library::Make();
  return Library::Make(MakeTree<Library>(depth - 1), MakeTree<Library>(depth - 1));
}

template <class Library>
void RunRow(const std::string &row, size_t count, const typename Library::Pointer &common) {
  using Pointer = typename Library::Pointer;
  if (row == "create") {
    for (size_t i = 0; i < count; i++) keep_alive(Library::Make().get());
  } else if (row == "retain" || row == "contended") {
    Pointer original = row == "retain" ? Library::Make() : common;
    for (size_t i = 0; i < count; i++) keep_alive(Pointer(original).get());
  } else if (row == "assign") {
    Pointer owner = Library::Make(), values[] = {Library::Make(), Library::Make()};
    for (size_t i = 0; i < count; i++) Library::Assign(owner.get(), values[i % 2]);
  } else if (row == "replace") {
    std::vector<Pointer> live(100000);
    uint64_t seed = 1;
    for (size_t i = 0; i < count; i++) live[random_below(&seed, live.size())] = Library::Make();
  } else if (row == "trees") {
    constexpr int kDepth = 14;
    for (size_t i = 0; i < count; i += 2 << kDepth) keep_alive(MakeTree<Library>(kDepth).get());
  } else {
    std::abort();
  }
}

template <class Library>
double TimeTwoThreads(const std::string &row, size_t count) {
  typename Library::Pointer common = Library::Make();
  double start = stopwatch_seconds();
  std::thread other([&] { RunRow<Library>(row, count, common); });
  RunRow<Library>(row, count, common);
  other.join();
  return stopwatch_seconds() - start;
}

// The same graphs as graphs.py builds.
double TimeCollection(const std::string &shape, size_t count) {
  hk_collect_automatically(false);
  const hk_type *type = shape == "destructors" ? &kWatchedNode : &kNode;
  std::vector<Node *> nodes(count);
  for (Node *&node : nodes) node = static_cast<Node *>(hk_new(type, sizeof(Node)));
  bool in_pairs = shape == "pairs" || shape == "destructors";
  bool crossed = shape == "random" || shape == "live";
  for (size_t i = 0; i < count; i++) {
    hk_set(nodes[i], &nodes[i]->first, nodes[in_pairs ? i ^ 1 : (i + 1) % count]);
    if (crossed) {
      hk_set(nodes[i], &nodes[i]->second, nodes[(i * 2654435761 >> 7) % count]);
    }
  }
  for (size_t i = shape == "live"; i < count; i++) hk_release(nodes[i]);

  double start = stopwatch_seconds();
  size_t freed = hk_collect();
  double seconds = stopwatch_seconds() - start;
  if (freed != (shape == "live" ? 0 : count)) std::abort();
  if (type == &kWatchedNode && destroyed != count) std::abort();
  return seconds;
}

}  // namespace

int main(int argc, char **argv) {
  if (argc != 4) return 2;
  std::string what = argv[1];
  auto time = what == "collect"   ? TimeCollection
              : what == "heapkit" ? TimeTwoThreads<Ours>
                                  : TimeTwoThreads<Standard>;
  std::printf("%.9f\n", time(argv[2], std::strtoull(argv[3], nullptr, 10)));
}
