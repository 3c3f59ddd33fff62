#include "refcount.h"

#include <gtest/gtest.h>
#include <pthread.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstring>
#include <fstream>
#include <functional>
#include <map>
#include <numeric>
#include <random>
#include <set>
#include <thread>
#include <vector>

#include "part1_c/core/os_compiler.h"

namespace {

constexpr bool kSanitized = OS_ADDRESS_SANITIZER || OS_THREAD_SANITIZER;

struct Node {
  Node *next, *other;
  int id;
  int destructions;
};

void VisitNode(void *object, hk_visitor *visitor, void *context) {
  visitor(static_cast<Node *>(object)->next, context);
  visitor(static_cast<Node *>(object)->other, context);
}

std::atomic<size_t> destroyed;
std::function<void(Node *)> on_destroy;

void DestroyNode(void *object) {
  Node *node = static_cast<Node *>(object);
  EXPECT_EQ(node->destructions++, 0);
  destroyed++;
  if (on_destroy) on_destroy(node);
}

const hk_type kPlain = {"plain", VisitNode, nullptr, nullptr};
const hk_type kWatched = {"watched", VisitNode, DestroyNode, nullptr};

Node *New(const hk_type &type = kWatched, int id = 0, size_t size = sizeof(Node)) {
  Node *node = static_cast<Node *>(hk_new(&type, size));
  if (node) node->id = id;
  return node;
}

Node *Retain(Node *node) {
  return static_cast<Node *>(hk_retain(node));
}

// New: the first of a ring, with ids from 0.
Node *Ring(int length, const hk_type &type = kWatched) {
  Node *first = New(type), *last = first;
  for (int id = 1; id < length; id++, last = last->next) hk_give(last, &last->next, New(type, id));
  hk_set(last, &last->next, first);
  return first;
}

void InThreads(int count, const std::function<void(int)> &body) {
  std::vector<std::thread> threads;
  threads.reserve(count);
  for (int i = 0; i < count; i++) threads.emplace_back(body, i);
  for (std::thread &thread : threads) thread.join();
}

class Refcount : public testing::Test {
  void SetUp() override {
    GTEST_FLAG_SET(death_test_style, "threadsafe");
    destroyed = 0;
    hk_collect_automatically(false);
  }
  void TearDown() override {
    on_destroy = nullptr;
    EXPECT_TRUE(hk_check());
    hk_collect();
    EXPECT_EQ(hk_live_objects(), 0u);
  }
};

TEST_F(Refcount, ObjectsAreZeroedAndAligned) {
  for (size_t size : {0, 1, 15, 16, 17, 48, 63, 64, 65, 1000, 300000, 40000000}) {
    for (int round = 0; round < 2; round++) {
      char *bytes = static_cast<char *>(hk_new(nullptr, size));
      ASSERT_NE(bytes, nullptr);
      EXPECT_EQ(reinterpret_cast<uintptr_t>(bytes) % 16, 0u);
      EXPECT_EQ(std::string(bytes, size).find_first_not_of('\0'), std::string::npos) << size;
      EXPECT_EQ(hk_type_of(bytes), nullptr);
      std::memset(bytes, 0xff, size);
      EXPECT_EQ(hk_collect(), 0u);
      hk_release(bytes);
    }
  }
}

TEST_F(Refcount, EachCallBorrowsOrStealsAsItSays) {
  Node *a = New(), *b = New();
  hk_set(a, &a->next, b);
  hk_set(a, &a->next, b);
  EXPECT_EQ(hk_count(b), 2u);
  hk_give(a, &a->other, hk_get(a, &a->next));
  EXPECT_EQ(hk_count(b), 3u);
  hk_release(a);
  EXPECT_EQ(hk_count(b), 1u);
  EXPECT_EQ(hk_retain(nullptr), nullptr);
  hk_release(nullptr);
  hk_release(b);
  EXPECT_EQ(destroyed, 2u);
}

TEST_F(Refcount, NewFromStealsEvenWhenItFails) {
  Node initial = {New(), nullptr, 7, 0};
  Node *node = static_cast<Node *>(hk_new_from(&kPlain, &initial, sizeof initial));
  EXPECT_EQ(node->id, 7);
  EXPECT_EQ(hk_count(node->next), 1u);
  initial.next = node;
  EXPECT_EQ(hk_new_from(&kPlain, &initial, SIZE_MAX), nullptr);
  EXPECT_EQ(destroyed, 1u);
}

TEST_F(Refcount, NewFromCopiesEverySize) {
  const hk_type bytes = {};
  for (size_t size = 1; size <= 80; size++) {
    std::vector<char> initial(size);
    std::iota(initial.begin(), initial.end(), size);
    for (const hk_type *type : {&bytes, &bytes, static_cast<const hk_type *>(nullptr)}) {
      void *copy = hk_new_from(type, initial.data(), size);
      EXPECT_EQ(std::memcmp(copy, initial.data(), size), 0) << size;
      hk_release(copy);
    }
  }
}

TEST_F(Refcount, ImpossibleSizesFail) {
  for (size_t size : {SIZE_MAX, SIZE_MAX - 16, SIZE_MAX / 2, SIZE_MAX / 8}) {
    errno = 0;
    EXPECT_EQ(hk_new(nullptr, size), nullptr);
    EXPECT_EQ(errno, ENOMEM);
  }
}

TEST_F(Refcount, TenMillionInAChainNeedNoStack) {
  const int length = kSanitized ? 200000 : 10000000;
  Node *head = Ring(length, kPlain);
  EXPECT_EQ(hk_collect(), 0u);
  Node *rest = Retain(head->next);
  hk_set(head, &head->next, nullptr);
  hk_release(head);
  hk_release(rest);
  EXPECT_EQ(hk_live_objects(), 0u);
}

TEST_F(Refcount, DestructorsThatReleaseDoNotRecurse) {
  const hk_type link = {"link", nullptr,
                        [](void *self) { hk_release(*static_cast<void **>(self)); }, nullptr};
  void *head = nullptr;
  for (int i = 0; i < 300000; i++) {
    void **node = static_cast<void **>(hk_new(&link, sizeof(void *)));
    *node = head;
    head = node;
  }
  hk_release(head);
  EXPECT_EQ(hk_live_objects(), 0u);
}

TEST_F(Refcount, ADestructorMayResurrectAndStillRunsOnce) {
  Node *saved = nullptr, *node = New();
  hk_give(node, &node->next, New(kPlain, 7));
  on_destroy = [&](Node *self) { saved = Retain(self); };
  hk_release(node);
  ASSERT_EQ(saved, node);
  EXPECT_EQ(saved->next->id, 7);
  hk_release(saved);
  EXPECT_EQ(destroyed, 1u);
}

TEST_F(Refcount, ResurrectionSavesOnlyItsOwnCycle) {
  Node *saved = nullptr, *lucky = Ring(3);
  on_destroy = [&](Node *self) {
    if (self == lucky) saved = Retain(self);
  };
  hk_release(lucky);
  hk_release(Ring(5));
  EXPECT_EQ(hk_collect(), 5u);
  EXPECT_EQ(saved->next->next->next, saved);
  hk_release(saved);
  EXPECT_EQ(hk_collect(), 3u);
  EXPECT_EQ(destroyed, 8u);
}

TEST_F(Refcount, DestructorsInACycleMayBreakItAllocateAndCollect) {
  on_destroy = [](Node *self) {
    EXPECT_EQ(self->next->id, (self->id + 1) % 4);
    hk_give(self, &self->next, New(kPlain));
    EXPECT_EQ(hk_collect(), 0u);
  };
  hk_release(Ring(4));
  EXPECT_EQ(hk_collect(), 8u);
}

TEST_F(Refcount, DestructorsThatMakeMoreGarbageCannotKeepACollectionGoing) {
  std::vector<Node *> saved;
  on_destroy = [&](Node *self) {
    saved.push_back(Retain(self));
    hk_release(Ring(1));
  };
  hk_release(Ring(1));
  EXPECT_EQ(hk_collect(), 0u);
  EXPECT_EQ(saved.size(), 1u);
  hk_release(saved[0]);
}

TEST_F(Refcount, AnArrayOfReferencesGrowsUnderTheLock) {
  using Items = std::vector<void *>;
  const hk_type list = {"list",
                        [](void *self, hk_visitor *visitor, void *context) {
                          if (Items *items = *static_cast<Items **>(self)) {
                            for (void *item : *items) visitor(item, context);
                          }
                        },
                        nullptr, [](void *self) { delete *static_cast<Items **>(self); }};
  hk_collect_automatically(true);
  Items **owner = static_cast<Items **>(hk_new(&list, sizeof(Items *)));
  hk_lock(owner);
  *owner = new Items{hk_retain(owner)};
  for (int i = 0; i < 50000; i++) (*owner)->push_back(New());
  hk_release(New());
  EXPECT_EQ(destroyed, 0u);
  hk_unlock(owner);
  EXPECT_EQ(destroyed, 1u);
  hk_release(owner);
  EXPECT_EQ(hk_collect(), 50001u);
}

TEST_F(Refcount, AWeakReferenceToNullIsNull) {
  EXPECT_EQ(hk_weak_get(hk_weak_new(nullptr)), nullptr);
}

TEST_F(Refcount, WeakReferencesClearBeforeTheDestructor) {
  for (bool in_cycle : {false, true}) {
    Node *node = in_cycle ? Ring(2) : New();
    hk_weak *weak = hk_weak_new(node), *late = nullptr;
    EXPECT_EQ(hk_count(node), in_cycle ? 2u : 1u);
    EXPECT_EQ(hk_weak_get(weak), node);
    hk_release(node);
    on_destroy = [&](Node *self) {
      EXPECT_EQ(hk_weak_get(weak), nullptr);
      if (!late) late = hk_weak_new(self);
    };
    hk_release(node);
    hk_collect();
    ASSERT_NE(late, nullptr);
    EXPECT_EQ(hk_weak_get(late), nullptr);
    hk_release(weak);
    hk_release(late);
  }
}

TEST_F(Refcount, CollectsByItselfByBytes) {
  hk_collect_automatically(true);
  size_t peak = 0;
  InThreads(3, [](int) {
    for (int i = 0; i < 100000; i++) hk_release(Ring(2, kPlain));
  });
  EXPECT_LT(hk_live_objects(), 200000u);
  hk_collect();
  for (int i = 0; i < 200; i++) {
    Node *node = Ring(1);
    hk_give(node, &node->other, hk_new(nullptr, 1 << 20));
    hk_release(node);
    peak = std::max(peak, hk_live_objects());
  }
  EXPECT_LT(peak, 100u);
}

TEST_F(Refcount, BuffersThatDestructorsReleaseDoNotCountAsLive) {
  hk_collect_automatically(true);
  std::map<Node *, void *> buffers;
  on_destroy = [&](Node *node) { hk_release(buffers.extract(node).mapped()); };
  for (int i = 0; i < 2000; i++) {
    Node *node = Ring(1);
    buffers[node] = hk_new(nullptr, 100000);
    hk_release(node);
    EXPECT_LT(buffers.size(), 200u);
  }
  hk_collect();
}

TEST_F(Refcount, GarbageStaysBoundedAfterALargeHeapIsDropped) {
  hk_collect_automatically(true);
  Node *head = nullptr;
  for (int i = 0; i < 300000; i++) {
    Node initial = {head, nullptr, 0, 0};
    head = static_cast<Node *>(hk_new_from(&kPlain, &initial, sizeof initial));
  }
  hk_release(head);
  size_t peak = 0;
  for (int i = 0; i < 300000; i++) {
    hk_release(Ring(1, kPlain));
    peak = std::max(peak, hk_live_objects());
  }
  EXPECT_LT(peak, 150000u);
}

TEST_F(Refcount, AgreesWithANaiveModel) {
  std::mt19937 random(1);
  std::map<Node *, std::array<Node *, 2>> model;
  std::vector<Node *> roots;
  on_destroy = [&](Node *node) { EXPECT_EQ(model.erase(node), 1u); };
  for (int step = 1; step <= 20000; step++) {
    unsigned choice = roots.empty() ? 0 : random() % 8;
    size_t at = roots.empty() ? 0 : random() % roots.size();
    if (choice < 2) {
      roots.push_back(New());
      model[roots.back()] = {};
    } else if (choice < 6) {
      Node *owner = roots[at], *target = random() % 8 ? roots[random() % roots.size()] : nullptr;
      model[owner][choice % 2] = target;
      hk_set(owner, choice % 2 ? &owner->other : &owner->next, target);
    } else {
      hk_release(roots[at]);
      roots.erase(roots.begin() + at);
    }
    if (step % 100) continue;
    hk_collect();
    std::map<Node *, size_t> counts;
    for (std::vector<Node *> todo = roots; !todo.empty();) {
      Node *node = todo.back();
      todo.pop_back();
      if (node && counts[node]++ == 0)
        todo.insert(todo.end(), {model.at(node)[0], model.at(node)[1]});
    }
    ASSERT_EQ(hk_live_objects(), counts.size());
    for (auto [node, count] : counts) ASSERT_EQ(hk_count(node), count);
    ASSERT_TRUE(hk_check());
  }
  for (Node *root : roots) hk_release(root);
  hk_collect();
  EXPECT_TRUE(model.empty());
}

// The ring's only outside reference keeps moving, with no call that enters the gate.
TEST_F(Refcount, AReferenceThatMovesDuringACollectionIsNotMissed) {
  std::atomic<bool> done{false};
  Node *at = Ring(2000);
  std::thread walker([&] {
    while (!done) {
      Node *next = Retain(at->next);
      hk_release(at);
      at = next;
    }
  });
  for (int i = 0; i < 300; i++) EXPECT_EQ(hk_collect(), 0u);
  done = true;
  walker.join();
  EXPECT_EQ(destroyed, 0u);
  hk_release(at);
}

TEST_F(Refcount, ThreadsShareObjectsWhileCollecting) {
  hk_collect_automatically(true);
  std::array<Node *, 8> slots;
  for (Node *&slot : slots) slot = New(kPlain);
  std::atomic<size_t> made{0};
  InThreads(4, [&](int seed) {
    std::mt19937 random(seed);
    for (int step = 0; step < (kSanitized ? 10000 : 100000); step++) {
      Node *slot = slots[random() % slots.size()];
      Node *found = static_cast<Node *>(hk_get(slot, &slot->next));
      hk_weak *weak = found ? hk_weak_new(found) : nullptr;
      Node *fresh = random() % 2 ? Ring(1) : New();
      made++;
      if (found && random() % 2) hk_set(found, &found->other, fresh);
      if (random() % 4 == 0) hk_set(fresh, &fresh->other, found);
      hk_give(slot, &slot->next, fresh);
      hk_release(found);
      if (step % 500 == 0) hk_collect();
      if (Node *again = static_cast<Node *>(hk_weak_get(weak))) {
        EXPECT_EQ(again->destructions, 0);
        hk_release(again);
      }
      hk_release(weak);
    }
  });
  for (Node *slot : slots) hk_release(slot);
  hk_collect();
  EXPECT_EQ(destroyed, made);
}

TEST_F(Refcount, AThreadMayUseObjectsAsItEnds) {
  pthread_key_t key;
  ASSERT_EQ(pthread_key_create(&key,
                               [](void *node) {
                                 hk_release(node);
                                 hk_release(Ring(2));
                                 hk_collect();
                               }),
            0);
  InThreads(20, [&](int) { pthread_setspecific(key, New()); });
  pthread_key_delete(key);
  EXPECT_EQ(destroyed, 60u);
}

TEST_F(Refcount, AChildOfForkCanCollect) {
  std::atomic<bool> done{false};
  hk_collect_automatically(true);
  std::thread churn([&] {
    while (!done) hk_release(Ring(2, kPlain));
  });
  for (int i = 0; i < 20; i++) {
    pid_t child = fork();
    if (child == 0) {
      hk_release(Ring(3));
      _exit(hk_collect() >= 3 && destroyed == 3 && hk_check() ? 0 : 1);
    }
    int status = -1;
    waitpid(child, &status, 0);
    EXPECT_EQ(status, 0);
  }
  done = true;
  churn.join();
}

// True if all went as documented.
bool SurviveRunningOutOfMemory(size_t spare_bytes) {
  size_t pages;
  std::ifstream("/proc/self/statm") >> pages;
  rlimit limit = {pages * getpagesize() + spare_bytes, RLIM_INFINITY};
  setrlimit(RLIMIT_AS, &limit);
  Node *first = New(kPlain), *last = first;
  if (!first) return errno == ENOMEM && hk_collect() == 0;
  while (Node *node = New(kPlain)) {
    hk_give(last, &last->next, node);
    last = node;
  }
  if (errno != ENOMEM) return false;
  hk_give(last, &last->next, first);
  hk_collect_automatically(true);
  return New(kPlain) && hk_live_objects() == 1 && hk_check();
}

TEST_F(Refcount, CollectingNeedsNoMemory) {
  if (kSanitized) GTEST_SKIP() << "sanitizers need address space of their own";
  for (size_t spare = 0; spare < 40 << 20; spare = 2 * spare + 4096) {
    EXPECT_EXIT(_exit(!SurviveRunningOutOfMemory(spare)), testing::ExitedWithCode(0), "") << spare;
  }
}

TEST_F(Refcount, MisuseStopsWithAMessage) {
  Node *a = New(), *b = New(), *freed = New();
  hk_release(freed);
  EXPECT_DEATH(hk_release(freed), "hk_release of an object that was already freed");
  EXPECT_DEATH(hk_retain(freed), "hk_retain of an object that was already freed");
  EXPECT_DEATH(hk_unlock(a), "without hk_lock");
  EXPECT_DEATH((hk_lock(a), hk_set(b, &b->next, a)), "a second lock");
  EXPECT_DEATH((hk_lock(a), hk_collect()), "between hk_lock and hk_unlock");
  EXPECT_DEATH((*HK_PRIVATE_COUNT(a) = HK_PRIVATE_MAX_COUNT, hk_retain(a)), "too many references");
  hk_release(a);
  hk_release(b);
}

TEST_F(Refcount, CheckNoticesAnUncountedReference) {
  Node *node = Ring(1);
  node->other = node;
  hk_release(node);
  EXPECT_FALSE(hk_check());
  node->other = nullptr;
}

TEST_F(Refcount, SurveyDescribesWhatOnlyHandlesHold) {
  Node *ring = Ring(3), *shared = New(kWatched, 9);
  hk_set(ring, &ring->other, shared);
  void *handles[] = {ring, Retain(shared)};
  std::set<std::pair<int, int>> edges;
  hk_survey(
      handles, 2, [](void *object, void *) -> void * { return &static_cast<Node *>(object)->id; },
      [](void *from, void *to, void *found) {
        static_cast<decltype(edges) *>(found)->emplace(*static_cast<int *>(from),
                                                       *static_cast<int *>(to));
      },
      &edges);
  EXPECT_EQ(edges, (decltype(edges){{0, 1}, {1, 2}, {2, 0}}));
  EXPECT_EQ(handles[0], &ring->id);
  EXPECT_EQ(handles[1], nullptr);
  for (Node *node : {ring, shared, shared}) hk_release(node);
}

}  // namespace
