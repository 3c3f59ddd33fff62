// Helpers for tests that run other programs. A test starts in the root of its runfiles, so a file
// from its `data` is at its path in the workspace.
#ifndef HEAPKIT_TOOLS_TESTING_H
#define HEAPKIT_TOOLS_TESTING_H

#include <gtest/gtest.h>

#include <string>

namespace heapkit {

struct Outcome {
  int status;  // 128 + N for signal N
  std::string out;
  std::string err;
};

// Runs a line of sh.
Outcome Shell(const std::string &line);

// `text` as one word of sh.
std::string Quote(const std::string &text);

// The absolute path of a file from the test's `data`.
std::string Runfile(const std::string &path);

// A new, empty folder.
std::string ScratchFolder();

std::string ReadFile(const std::string &path);
void WriteFile(const std::string &path, const std::string &text);

bool HasProgram(const std::string &name);

// Under --config=ci nothing may be skipped.
bool ProgramsAreRequired();

}  // namespace heapkit

// Leaves the test unless `present`, naming the Debian package that would help.
#define REQUIRE_PACKAGE(present, package)                                  \
  do {                                                                     \
    if (present) break;                                                    \
    if (heapkit::ProgramsAreRequired()) FAIL() << "install " << (package); \
    GTEST_SKIP() << "this test needs the Debian package " << (package);    \
  } while (false)

#define REQUIRE_PROGRAM(name, package) REQUIRE_PACKAGE(heapkit::HasProgram(name), package)

#endif
