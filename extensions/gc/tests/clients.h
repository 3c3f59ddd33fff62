// Runs client programs on our library. Each has a process of its own, so that neither the test
// runner's stack nor an earlier test can keep an object alive.
#ifndef HEAPKIT_EXTENSIONS_GC_TESTS_CLIENTS_H
#define HEAPKIT_EXTENSIONS_GC_TESTS_CLIENTS_H

#include <string>

#include "tools/testing.h"

namespace heapkit {

// A prefix is the start of a line of sh: variables, then launchers.
inline const std::string kMinor = "HEAPKIT_GC_MINOR=always HEAPKIT_GC_VERIFY=1 ";
inline const std::string kNoUserfaultfd = "extensions/gc/benchmark/no_userfaultfd ";

inline Outcome RunClient(const std::string &prefix, const std::string &command) {
  // The limit ends a client that hangs with its signals blocked, and its children.
  return Shell("export PLUGIN=extensions/gc/tests/plugin.so LD_LIBRARY_PATH=" +
               Quote(Runfile("extensions/gc")) + "; " + prefix + " timeout -s KILL 200 " + command);
}

inline Outcome RunCase(const std::string &name, const std::string &prefix = "") {
  return RunClient(prefix, "extensions/gc/tests/cases_client " + name);
}

inline void ExpectSilentPass(const Outcome &outcome) {
  EXPECT_EQ(outcome.status, 0);
  EXPECT_EQ(outcome.out, "passed\n");
  EXPECT_EQ(outcome.err, "");
}

}  // namespace heapkit

#endif
