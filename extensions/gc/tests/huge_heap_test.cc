// These take up to 3 GB, so they have a target of their own.
#include "extensions/gc/tests/clients.h"

namespace heapkit {
namespace {

TEST(HardCase, ListOfAHundredMillionCells) {
  ExpectSilentPass(RunCase("list_of_a_hundred_million_cells"));
}

TEST(HardCase, ArrayOfAHundredMillionPointers) {
  ExpectSilentPass(RunCase("array_of_a_hundred_million_pointers"));
}

}  // namespace
}  // namespace heapkit
