#include "tools/testing.h"

#include <sys/wait.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <sstream>

namespace heapkit {

Outcome Shell(const std::string &line) {
  std::string folder = ScratchFolder();
  std::string out = folder + "/out", err = folder + "/err";
  int status =
      // NOLINTNEXTLINE(bugprone-command-processor): tests type commands as users do
      std::system(("(" + line + "\n) </dev/null >" + Quote(out) + " 2>" + Quote(err)).c_str());
  return {WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status), ReadFile(out),
          ReadFile(err)};
}

std::string Quote(const std::string &text) {
  std::string quoted = "'";
  for (char c : text) quoted += c == '\'' ? "'\\''" : std::string(1, c);
  return quoted + "'";
}

std::string Runfile(const std::string &path) {
  return std::filesystem::absolute(path);
}

std::string ScratchFolder() {
  std::string folder = std::filesystem::canonical(testing::TempDir()) / "XXXXXX";
  EXPECT_NE(mkdtemp(folder.data()), nullptr) << folder;
  return folder;
}

std::string ReadFile(const std::string &path) {
  std::ostringstream text;
  text << std::ifstream(path, std::ios::binary).rdbuf();
  return text.str();
}

void WriteFile(const std::string &path, const std::string &text) {
  EXPECT_TRUE(std::ofstream(path, std::ios::binary) << text << std::flush) << path;
}

bool HasProgram(const std::string &name) {
  return Shell("command -v " + Quote(name)).status == 0;
}

bool ProgramsAreRequired() {
  return std::getenv("HEAPKIT_REQUIRE_PROGRAMS") != nullptr;
}

}  // namespace heapkit
