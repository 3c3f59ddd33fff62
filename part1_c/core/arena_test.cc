#include "part1_c/core/arena.h"

#include <gtest/gtest.h>

#include <map>
#include <random>
#include <string>

namespace {

std::map<void *, size_t> chunks;
size_t largest_granted = SIZE_MAX;

void *Source(size_t size) {
  if (size > largest_granted) return nullptr;
  void *chunk = malloc(size);
  chunks[chunk] = size;
  return chunk;
}

void Sink(void *chunk, size_t size) {
  EXPECT_EQ(chunks.at(chunk), size);
  chunks.erase(chunk);
  free(chunk);
}

TEST(ArenaTest, BlocksAreAlignedApartAndCounted) {
  std::mt19937 random(1);
  arena pool = {};
  largest_granted = SIZE_MAX;
  for (int round = 0; round < 20; round++) {
    std::map<char *, std::string> blocks;
    size_t padded = 0;
    for (int i = 0; i < round * 50; i++) {
      std::string text(random() % (random() % 20 ? 100 : 30000), static_cast<char>(i));
      char *block = static_cast<char *>(arena_take(&pool, text.size(), Source));
      ASSERT_EQ(reinterpret_cast<uintptr_t>(block) % alignof(max_align_t), 0);
      ASSERT_TRUE(blocks.emplace(block, text).second);
      text.copy(block, text.size());
      padded += align_up(max_size(text.size(), 1), ARENA_ALIGNMENT);
      ASSERT_EQ(arena_bytes_used(&pool), padded + chunks.size() * sizeof(arena_chunk));
      ASSERT_TRUE(arena_check(&pool));
    }
    for (const auto &[block, text] : blocks) ASSERT_EQ(std::string(block, text.size()), text);
    arena_release(&pool, Sink);
    ASSERT_TRUE(chunks.empty());
    ASSERT_EQ(arena_bytes_used(&pool), 0);
  }
}

TEST(ArenaTest, AsksForLessWhenRefusedAndOutlivesAFailure) {
  arena pool = {};
  for (largest_granted = 1 << 16; largest_granted >= 128; largest_granted /= 2) {
    for (int i = 0; i < 2000; i++) ASSERT_NE(arena_take(&pool, 100, Source), nullptr);
  }
  for (size_t size : {size_t{1000}, size_t{PTRDIFF_MAX}, SIZE_MAX - 16, SIZE_MAX}) {
    EXPECT_EQ(arena_take(&pool, size, Source), nullptr);
  }
  EXPECT_NE(arena_take(&pool, 16, Source), nullptr);
  EXPECT_TRUE(arena_check(&pool));
  arena_release(&pool, Sink);
  EXPECT_TRUE(chunks.empty());
}

}  // namespace
