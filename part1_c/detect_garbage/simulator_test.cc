#include <gtest/gtest.h>
#include <sys/mman.h>

#include <algorithm>
#include <map>
#include <memory>
#include <random>
#include <set>
#include <vector>

#include "part1_c/detect_garbage/command/scenario.h"
#include "part1_c/detect_garbage/detect_garbage.h"

// The linker sends the simulator's requests for memory here. One of them can be made to fail.
static long requests_before_failure = -1;

#define WRAP(name, failure, parameters, arguments)                      \
  extern "C" void *__real_##name parameters;                            \
  extern "C" void *__wrap_##name parameters {                           \
    if (requests_before_failure-- != 0) return __real_##name arguments; \
    errno = ENOMEM;                                                     \
    return failure;                                                     \
  }
WRAP(malloc, nullptr, (size_t size), (size))
WRAP(calloc, nullptr, (size_t count, size_t size), (count, size))
WRAP(realloc, nullptr, (void *old, size_t size), (old, size))
WRAP(reallocarray, nullptr, (void *old, size_t count, size_t size), (old, count, size))
WRAP(strdup, nullptr, (const char *text), (text))
WRAP(mmap, MAP_FAILED, (void *at, size_t size, int access, int flags, int file, off_t offset),
     (at, size, access, flags, file, offset))
WRAP(mremap, MAP_FAILED, (void *at, size_t old, size_t size, int flags), (at, old, size, flags))

namespace {

using Numbers = std::vector<int>;
using State = std::unique_ptr<ProgramState, decltype(&destroyProgramState)>;
using Found = std::unique_ptr<Findings, decltype(&destroyFindings)>;

State NewState() {
  return {createProgramState(), destroyProgramState};
}

Found Collect(const State &state) {
  return {collectGarbage(state.get()), destroyFindings};
}

Numbers Of(const ChunkList &list) {
  return {list.numbers, list.numbers + list.count};
}

std::vector<HeapChunk *> Allocate(const State &state, int count) {
  std::vector<HeapChunk *> chunks(count);
  for (auto &chunk : chunks) chunk = HeapMalloc(state.get());
  return chunks;
}

TEST(Simulator, OurCycleIsGarbageThatCountingLeaks) {
  State state = NewState();
  auto chunk = Allocate(state, 6);
  updateStack(state.get(), "list", chunk[0]);
  updateStack(state.get(), "parent", chunk[2]);
  updateStack(state.get(), "child", chunk[3]);
  for (auto [from, to] : {std::pair{0, 1}, {2, 3}, {3, 2}, {3, 4}}) {
    addReference(chunk[from], chunk[to]);
  }
  updateStack(state.get(), "parent", nullptr);
  updateStack(state.get(), "child", nullptr);
  Found found = Collect(state);
  EXPECT_EQ(Of(found->garbage), (Numbers{2, 3, 4, 5}));
  EXPECT_EQ(Of(found->reachable), (Numbers{0, 1}));
  EXPECT_EQ(Of(found->counting_frees), (Numbers{5}));
  EXPECT_EQ(Of(found->counting_leaks), (Numbers{2, 3, 4}));
  ASSERT_EQ(found->num_cycles, 1);
  EXPECT_EQ(Of(found->cycles[0]), (Numbers{2, 3}));
}

TEST(Simulator, MarkAndSweepPrintsEachChunkByItsLastingNumber) {
  State state = NewState();
  auto chunk = Allocate(state, 3);
  char name[] = "a";
  updateStack(state.get(), name, chunk[1]);
  name[0] = 'b';  // the state has a copy
  updateStack(state.get(), name, chunk[2]);
  addReference(chunk[1], nullptr);
  chunk[0]->marked = 1;
  testing::internal::CaptureStdout();
  MarkAndSweep(state.get());
  updateStack(state.get(), "a", nullptr);
  MarkAndSweep(state.get());
  EXPECT_EQ(testing::internal::GetCapturedStdout(),
            "Chunk 0: garbage\nChunk 1: reachable\nChunk 2: reachable\n"
            "Chunk 1: garbage\nChunk 2: reachable\n");
  EXPECT_EQ(state->num_vars_on_stack, 2);
  EXPECT_EQ(findChunk(state.get(), 1), nullptr);
  EXPECT_EQ(HeapMalloc(state.get())->number, 3);
}

TEST(Simulator, RefusesAnotherStatesChunk) {
  State state = NewState(), other = NewState();
  HeapChunk *ours = HeapMalloc(state.get()), *theirs = HeapMalloc(other.get());
  EXPECT_FALSE(tryUpdateStack(state.get(), "a", theirs));
  EXPECT_EXIT(addReference(ours, theirs), testing::ExitedWithCode(1), "two states");
}

// A program that counts references as it runs, and a tracer that recurses.
struct Model {
  std::map<std::string, int> variables;  // -1 for null
  std::vector<std::multiset<int>> references;
  Numbers counts;

  void Retain(int chunk) {
    if (chunk >= 0) counts[chunk]++;
  }
  void Release(int chunk) {
    if (chunk < 0 || --counts[chunk]) return;
    for (int target : references[chunk]) Release(target);
  }
  void Assign(const std::string &name, int chunk) {
    Retain(chunk);
    Release(std::exchange(variables[name], chunk));
  }
  void Trace(int chunk, std::set<int> &reached) const {
    if (chunk < 0 || !reached.insert(chunk).second) return;
    for (int target : references[chunk]) Trace(target, reached);
  }
  bool Leads(int from, int to) const {
    std::set<int> reached;
    for (int target : references[from]) Trace(target, reached);
    return reached.contains(to);
  }
};

void CollectAndCompare(const State &state, const Model &model) {
  std::set<int> live;
  for (const auto &variable : model.variables) model.Trace(variable.second, live);
  Numbers garbage, freed, leaked;
  for (int i = 0; i < state->num_heap_chunks; i++) {
    int number = state->heap[i]->number;
    if (live.contains(number)) continue;
    garbage.push_back(number);
    (model.counts[number] ? leaked : freed).push_back(number);
  }
  std::vector<Numbers> cycles, found_cycles;
  for (int a : garbage) {
    Numbers cycle;
    for (int b : garbage) {
      if (model.Leads(a, b) && model.Leads(b, a)) cycle.push_back(b);
    }
    if (!cycle.empty() && cycle[0] == a) cycles.push_back(cycle);
  }
  Found found = Collect(state);
  found_cycles.resize(found->num_cycles);
  std::transform(found->cycles, found->cycles + found->num_cycles, found_cycles.begin(), Of);
  EXPECT_EQ(Of(found->reachable), Numbers(live.begin(), live.end()));
  EXPECT_EQ(Of(found->garbage), garbage);
  EXPECT_EQ(Of(found->counting_frees), freed);
  EXPECT_EQ(Of(found->counting_leaks), leaked);
  EXPECT_EQ(found_cycles, cycles);
  EXPECT_TRUE(checkProgramState(state.get()));
}

TEST(Simulator, AgreesWithAProgramThatCountsAndANaiveTracer) {
  std::mt19937 random(1);
  for (int round = 0; round < 200 && !HasFailure(); round++) {
    State state = NewState();
    Model model{{{"a", -1}, {"b", -1}, {"c", -1}, {"d", -1}}, {}, {}};
    for (int step = 0; step < 200; step++) {
      std::string name(1, "abcd"[random() % 4]);
      int left = model.variables[name], right = model.variables[{"abcd"[random() % 4]}];
      HeapChunk *source = findChunk(state.get(), left), *target = findChunk(state.get(), right);
      unsigned action = random() % 20;
      if (action < 5) {
        model.references.emplace_back();
        model.counts.push_back(0);
        model.Assign(name, state->num_allocations);
        updateStack(state.get(), name.c_str(), HeapMalloc(state.get()));
      } else if (action < 8) {
        model.Assign(name, action == 5 ? -1 : right);
        updateStack(state.get(), name.c_str(), action == 5 ? nullptr : target);
      } else if (action < 15 && source) {
        model.references[left].insert(right);
        model.Retain(right);
        addReference(source, target);
      } else if (action < 19 && source) {
        auto reference = model.references[left].find(right);
        ASSERT_EQ(removeReference(source, target), reference != model.references[left].end());
        if (reference == model.references[left].end()) continue;
        model.references[left].erase(reference);
        model.Release(right);
      } else {
        CollectAndCompare(state, model);
      }
    }
  }
}

TEST(Simulator, ALongArrayOfReferencesAgreesWithAMultiset) {
  std::mt19937 random(2);
  State state = NewState();
  auto chunks = Allocate(state, 300);
  HeapChunk *hub = std::exchange(chunks[0], nullptr);
  std::multiset<HeapChunk *> model;
  for (int step = 0; step < 20000; step++) {
    HeapChunk *target = chunks[random() % chunks.size()];
    bool growing = step / 5000 % 2 == 0;
    if (random() % 100 == 0 && !model.empty()) {  // behind the index's back
      HeapChunk *&entry = hub->references[random() % hub->num_references];
      model.erase(model.find(std::exchange(entry, target)));
      model.insert(target);
    } else if (random() % 10 < (growing ? 7 : 1)) {
      addReference(hub, target);
      model.insert(target);
    } else {
      ASSERT_EQ(removeReference(hub, target), model.contains(target));
      if (model.contains(target)) model.erase(model.find(target));
    }
  }
  EXPECT_EQ(std::multiset(hub->references, hub->references + hub->num_references), model);
}

// Builds, draws and collects a heap. A call that fails is made again.
std::string RunWithRetries() {
  auto retry = [](auto call) {
    auto result = call();
    return result ? result : call();
  };
  State state(retry(createProgramState), destroyProgramState);
  ProgramState *raw = state.get();
  HeapChunk *hub = retry([&] { return HeapMalloc(raw); }), *last = nullptr;
  for (int i = 0; i < 130; i++) {
    last = retry([&] { return HeapMalloc(raw); });
    EXPECT_TRUE(retry([&] { return tryAddReference(hub, last); }));
    EXPECT_TRUE(retry([&] { return tryAddReference(last, last); }));
    EXPECT_TRUE(retry([&] { return tryUpdateStack(raw, std::to_string(i % 9).c_str(), hub); }));
  }
  EXPECT_TRUE(removeReference(hub, last));
  char *dot = retry([&] { return garbageToDot(raw, "title"); });
  Found found(retry([&] { return collectGarbage(raw); }), destroyFindings);
  EXPECT_EQ(Of(found->garbage), Numbers{130});
  EXPECT_TRUE(checkProgramState(raw));
  std::string copy = dot;
  destroyDot(dot);
  return copy;
}

TEST(Simulator, SurvivesTheFailureOfEachRequestForMemory) {
  const std::string expected = RunWithRetries();
  long point = 0;
  do {
    requests_before_failure = point++;
    ASSERT_TRUE(RunWithRetries() == expected) << point;
  } while (requests_before_failure < 0);
  requests_before_failure = -1;
  EXPECT_GT(point, 260);
}

TEST(Scenario, AMutatedOneRunsOrGetsOneComplaint) {
  const std::string sample = "\uFEFF# c\r\na = new\né=new\na -> é # d\na -/> é\nb = null\ncollect";
  const char bytes[] = "\0\n\r #=->/ab\xC3\xA9\xEF\xFF\x01";
  std::mt19937 random(3);
  auto reader = std::make_unique<scenario>();
  int failures = 0, rounds = 5000;
  for (int round = 0; round < rounds; round++) {
    std::string text = sample;
    for (unsigned edits = 1 + random() % 3; edits; edits--) {
      text.replace(random() % text.size(), random() % 3, random() % 3,
                   bytes[random() % sizeof bytes]);
    }
    char complaint[400] = "";
    reader->in = fmemopen(text.data(), text.size(), "r");
    reader->complaints = fmemopen(complaint, sizeof complaint, "w");
    reader->name = "file";
    reader->line = 0;
    reader->failed = false;
    State state = NewState();
    for (statement next; scenario_next(reader.get(), &next);) {
      if (next.operation != COLLECT && !scenario_apply(reader.get(), &next, state.get())) break;
    }
    fclose(reader->in);
    fclose(reader->complaints);
    ASSERT_TRUE(checkProgramState(state.get()));
    ASSERT_EQ(std::count(complaint, complaint + sizeof complaint, '\n'), reader->failed) << text;
    failures += reader->failed;
  }
  EXPECT_GT(failures, 100);
  EXPECT_LT(failures, rounds - 100);
}

}  // namespace
