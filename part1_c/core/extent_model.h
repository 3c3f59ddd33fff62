// For tests: the rules of first fit and best fit, on a plain list in address order.
#ifndef HEAPKIT_CORE_EXTENT_MODEL_H
#define HEAPKIT_CORE_EXTENT_MODEL_H

#include <vector>

#include "extent_fit.h"

namespace heapkit {

class ExtentModel {
 public:
  void Give(extent range) {
    auto at = ranges_.begin();
    while (at != ranges_.end() && at->start < range.start) ++at;
    if (at != ranges_.end() && at->start == End(range)) {
      range.length += at->length;
      at = ranges_.erase(at);
    }
    if (at != ranges_.begin() && End(at[-1]) == range.start) {
      at[-1].length += range.length;
    } else {
      ranges_.insert(at, range);
    }
  }

  extent Take(extent_policy policy, size_t length, size_t min_rest) {
    auto pick = ranges_.end();
    for (auto at = ranges_.begin(); at != ranges_.end(); ++at) {
      if (at->length < length) continue;
      if (pick == ranges_.end() || (policy == EXTENT_BEST_FIT && at->length < pick->length)) {
        pick = at;
      }
    }
    if (pick == ranges_.end()) return {0, 0};
    extent whole = *pick;
    if (whole.length - length < min_rest) {
      ranges_.erase(pick);
      return whole;
    }
    *pick = {whole.start + length, whole.length - length};
    return {whole.start, length};
  }

  size_t LengthBelow(uintptr_t address) const {
    for (extent range : ranges_) {
      if (End(range) == address) return range.length;
    }
    return 0;
  }

  size_t Total() const {
    size_t total = 0;
    for (extent range : ranges_) total += range.length;
    return total;
  }

 private:
  static uintptr_t End(extent range) { return range.start + range.length; }

  std::vector<extent> ranges_;
};

}  // namespace heapkit

#endif
