// Tests a task's single files as a student uses them: in an empty folder, with a plain compiler.
//
//   class Talloc : public heapkit::SingleFileTest {
//    public:
//     Talloc() : SingleFileTest("part1_c/talloc") {}  // with data = [":single_files"]
//   };
//   INSTANTIATE_SINGLE_FILE_TESTS(Talloc);
//   TEST_P(Talloc, Runs) { EXPECT_EQ(RunClient("int main(void) { ... }").status, 0); }
#ifndef HEAPKIT_TOOLS_SINGLE_FILE_TESTING_H
#define HEAPKIT_TOOLS_SINGLE_FILE_TESTING_H

#include <set>
#include <string>
#include <utility>
#include <vector>

#include "tools/testing.h"

namespace heapkit {

// "gcc -O0", "gcc -O2", "clang -O0" and "clang -O2".
std::vector<std::string> Compilers();
std::string CompilerTestName(const testing::TestParamInfo<std::string> &info);

// The global symbols that an object file or a shared library defines.
std::set<std::string> ExportedSymbols(const std::string &path);

// A new folder that holds only the single files of a package.
std::string CopyOfSingleFiles(const std::string &package);

// The tests of one compiler share a folder. In it each NAME.c of the set has been compiled to
// NAME.o, and any warning under -std=gnu99 -Wall -Wextra has failed the test.
class SingleFileTest : public testing::TestWithParam<std::string> {
 protected:
  explicit SingleFileTest(std::string package) : package_(std::move(package)) {}
  void SetUp() override;

  const std::string &Folder() const { return folder_; }
  const std::string &Compiler() const { return GetParam(); }
  bool Optimised() const { return !Compiler().contains("-O0"); }

  // Runs a line of sh in the folder.
  Outcome Run(const std::string &line) const;

  // Compiles `source` with `flags` and links it with the set, as ./`name` in the folder. The same
  // source is not built twice, so many tests can share one client that takes an argument.
  void BuildClient(const std::string &name, const std::string &source,
                   const std::string &flags = "") const;

  Outcome RunClient(const std::string &source, const std::string &flags = "") const;

  // The names of the cases in a built client that uses client.h.
  std::vector<std::string> Cases(const std::string &client) const;

 private:
  std::string package_, folder_;
};

}  // namespace heapkit

#define INSTANTIATE_SINGLE_FILE_TESTS(suite)                                     \
  INSTANTIATE_TEST_SUITE_P(With, suite, testing::ValuesIn(heapkit::Compilers()), \
                           heapkit::CompilerTestName)

#endif
