#include "extensions/gc/budget.h"

#include "extensions/gc/ceiling.h"
#include "extensions/gc/collect.h"
#include "extensions/gc/heap.h"
#include "extensions/gc/settings.h"
#include "part1_c/core/os_slot.h"
#include "part1_c/core/pages_huge.h"

struct budget budget;

static size_t heap_limit(void) {
  return min_size(max_size(budget.policy.heap_limit, budget.least_heap), ceiling_bytes());
}

static bool collection_is_due(size_t pages) {
  if (budget.interval && budget.spent >= budget.interval) return true;
  if (budget.spent >= budget.policy.most_allocation) return true;
  return pages && ((heap.pages.taken + pages) << PAGE_SHIFT) + budget.outside > heap_limit() &&
         budget.spent >
             (GC_dont_expand ? budget.policy.least_allocation / 2 : budget.policy.least_allocation);
}

enum budget_answer budget_ask(struct budget_request *request) {
  size_t size = (heap.pages.taken + request->pages) << PAGE_SHIFT;
  ceiling_note_request(max_size(request->pages, 1) << PAGE_SHIFT);
  bool exhausted = request->failed || (request->pages && size > ceiling_bytes());
  request->failed = false;
  if (exhausted) {
    if (GC_dont_gc || request->full_collections > GC_max_retries) return BUDGET_REFUSED;
  } else if (request->collections || GC_dont_gc || settings.manual_collection ||
             !collection_is_due(request->pages)) {
    if (request->full_collections) policy_make_room(&budget.policy, request->pages << PAGE_SHIFT);
    return BUDGET_GRANTED;
  }
  bool full = exhausted || !budget.policy.minor;
  request->collections++;
  request->full_collections += full;
  collect(full);
  return BUDGET_COLLECTED;
}

void budget_trim(void) {
  size_t limit = heap_limit() >> PAGE_SHIFT,
         tolerance = min_size(limit / 4 + 128, (ceiling_bytes() >> PAGE_SHIFT) - limit);
  size_t spare = limit - min_size(limit, heap.pages.taken);
  if (heap.pages.idle > spare + tolerance) pages_trim(&heap.pages, spare);
}

/* Memory that is new to the heap comes in huge pages where that pays, but not across the limit,
 * since all of a huge page is resident. */
static void choose_page_size(size_t span) {
  static struct pages_huge_policy density;
  static size_t seen;
  size_t top = heap.pages.top << PAGE_SHIFT;
  if (top <= seen) return;
  bool fills = heap.page[span].slot_size && align_up(top, OS_HUGE_PAGE_SIZE) <= heap_limit();
  if (fills || !heap.page[span].slot_size)
    pages_huge_advise(&density, heap.pages.base, seen, top, fills);
  seen = top;
}

/* The last spans handed out. Their fate says whether the live data is still growing. */
enum { NEWEST = 32 };
static struct {
  size_t span, live_bytes, bytes;
} newest[NEWEST];
static size_t newest_count;

static size_t live_bytes_of(size_t span) {
  return heap.page[span].span == span ? heap.span[span].live * heap_slot_size(span) : 0;
}

static bool newest_survived(void) {
  size_t before = 0, after = 0, allocated = 0;
  for (size_t i = 0; i < min_size(newest_count, NEWEST); i++) {
    before += newest[i].live_bytes;
    after += live_bytes_of(newest[i].span);
    allocated += newest[i].bytes;
  }
  newest_count = 0;
  return after > before + allocated / 2;
}

void budget_spend(size_t span, size_t bytes) {
  budget.spent += bytes;
  newest[newest_count++ % NEWEST] = (typeof(*newest)){span, live_bytes_of(span), bytes};
  choose_page_size(span);
  budget_trim(); /* free pages that no request fits must not add to the footprint */
  static size_t announced;
  if (GC_on_heap_resize && budget_heap_size() >= announced + announced / 8) {
    announced = budget_heap_size();
    GC_on_heap_resize(announced);
  }
}

void budget_postpone(void) {
  budget.policy.least_allocation = budget.policy.most_allocation = 2 * budget.spent;
  budget.spent = 0;
}

void budget_spend_outside(size_t bytes) {
  budget.outside += bytes;
  budget.spent += bytes;
}

void budget_refund(size_t bytes) {
  budget.spent -= min_size(bytes, budget.spent);
}

bool budget_nearly_spent(void) {
  return collection_is_due(1);
}

void budget_renew(struct cycle *cycle) {
  cycle->allocated = budget.spent - min_size(budget.outside, budget.spent);
  cycle->newest_survived = newest_survived();
  cycle->divisor = max_size(GC_free_space_divisor, 1);
  cycle->least_heap = budget.least_heap;
  struct policy *policy = &budget.policy;
  policy_update(policy, cycle);
  if (budget.minor_rule == MINOR_NEVER) {
    policy->minor = false;
    policy->most_allocation = SIZE_MAX;
  } else if (budget.minor_rule == MINOR_ALWAYS) {
    /* Only a full collection can tell whether the heap has to grow. */
    policy->minor = policy->live + policy->heap_limit / 16 < policy->heap_limit;
  }
  budget.spent = budget.outside = 0;
}

size_t budget_heap_size(void) {
  return max_size(heap_footprint(), budget.least_heap);
}

bool budget_expand(size_t more) {
  size_t size = budget_heap_size();
  if (more > OS_SLOT_SIZE / 2 || size + more > ceiling_bytes()) return false;
  budget.least_heap = size + align_up(more, PAGE_BYTES);
  return true;
}
