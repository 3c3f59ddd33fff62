#include "tools/single_file_testing/single_file_testing.h"

#include <iterator>
#include <map>
#include <sstream>

namespace heapkit {

std::vector<std::string> Compilers() {
  return {"gcc -O0", "gcc -O2", "clang -O0", "clang -O2"};
}

std::string CompilerTestName(const testing::TestParamInfo<std::string> &info) {
  return std::string(info.param).replace(info.param.find(" -"), 2, "_");
}

std::set<std::string> ExportedSymbols(const std::string &path) {
  std::string table = path.find(".so", path.rfind('/') + 1) == std::string::npos ? "-g" : "-D";
  Outcome listing = Shell("nm --defined-only --portability " + table + " " + Quote(path));
  EXPECT_EQ(listing.status, 0) << listing.err;
  std::set<std::string> symbols;
  std::istringstream lines(listing.out);
  for (std::string line; std::getline(lines, line);) symbols.insert(line.substr(0, line.find(' ')));
  return symbols;
}

std::string CopyOfSingleFiles(const std::string &package) {
  std::string folder = ScratchFolder();
  Outcome copy = Shell("cp " + Quote(Runfile(package + "/single-file")) + "/* " + Quote(folder));
  EXPECT_EQ(copy.status, 0) << copy.err;
  return folder;
}

void SingleFileTest::SetUp() {
  std::string program = Compiler().substr(0, Compiler().find(' '));
  REQUIRE_PROGRAM(program, program);

  static std::map<std::string, std::string> built_folders;
  std::string &built = built_folders[package_ + " " + Compiler()];
  folder_ = built.empty() ? CopyOfSingleFiles(package_) : built;
  if (!built.empty()) return;
  Outcome build = Run(Compiler() + " -std=gnu99 -Wall -Wextra -c *.c && ar rc set.a *.o");
  ASSERT_EQ(build.status, 0) << build.err;
  ASSERT_EQ(build.err, "");
  built = folder_;
}

Outcome SingleFileTest::Run(const std::string &line) const {
  return Shell("cd " + Quote(folder_) + " && " + line);
}

void SingleFileTest::BuildClient(const std::string &name, const std::string &source,
                                 const std::string &flags) const {
  std::string path = folder_ + "/" + name + ".c", text = source + "\n/* " + flags + " */\n";
  if (ReadFile(path) == text) return;
  WriteFile(path, text);
  Outcome build = Run("rm -f " + name + " && " + Compiler() + " -std=gnu99 " + name +
                      ".c set.a -o " + name + " " + flags);
  EXPECT_EQ(build.status, 0) << build.err;
}

Outcome SingleFileTest::RunClient(const std::string &source, const std::string &flags) const {
  BuildClient("client", source, flags);
  return Run("./client");
}

std::vector<std::string> SingleFileTest::Cases(const std::string &client) const {
  std::istringstream list(Run("./" + client + " list").out);
  std::vector<std::string> names{std::istream_iterator<std::string>(list), {}};
  EXPECT_FALSE(names.empty());
  return names;
}

}  // namespace heapkit
