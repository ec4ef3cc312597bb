// Remembers the plans of recent problems. It only saves time: a plan is a pure
// function of its arguments, so what is evicted is later made again the same.
//
// The cache is set-associative, as a processor's is. A key's hash picks one of
// 256 sets, and only that set's four entries are searched. If a fifth key falls
// into a full set, it replaces the entry that has gone unused for longest. So a
// lookup takes a bounded time and never allocates, and the size is bounded too.

#ifndef KILN_LIB_DISPATCH_PLAN_CACHE_H_
#define KILN_LIB_DISPATCH_PLAN_CACHE_H_

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <span>
#include <utility>
#include <vector>

#include "lib/core/fork.h"

namespace kiln::internal {

// `Plans` is what the owner keeps for one key. Several threads may call at
// once.
template <typename Plans>
class PlanCache {
 public:
  struct Key {
    std::span<const uint64_t> problem;
    uint64_t workspace_limit;
  };

  // The cache stays locked while this lives, so that no other thread can evict
  // the plans while they are being read.
  struct Found {
    std::unique_lock<std::mutex> lock;
    const Plans* plans;  // Null if the cache lacks the key.
  };

  // In the child of a fork, this may be the first call to look at the entries.
  ~PlanCache() { Clear(); }

  Found Find(const Key& key) {
    const uint64_t hash = Hash(key);
    return {Lock(), Use(key, hash)};
  }

  // Does nothing if another thread has inserted the key first.
  void Insert(const Key& key, Plans plans) {
    const uint64_t hash = Hash(key);
    auto entry = std::make_unique<Entry>(
        Entry{hash, std::vector(key.problem.begin(), key.problem.end()),
              key.workspace_limit, std::move(plans)});
    const auto lock = Lock();
    if (Use(key, hash) != nullptr) return;
    Set& set = SetOf(hash);
    set.back().swap(entry);
    MoveToFront(set, kWays - 1);
  }

  void Clear() {
    const auto lock = Lock();
    for (Set& set : sets_) set = {};
  }

 private:
  static constexpr int kSetBits = 8;
  static constexpr size_t kWays = 4;

  struct Entry {
    uint64_t hash;
    std::vector<uint64_t> problem;
    uint64_t workspace_limit;
    Plans plans;
  };

  // The most recently used entry comes first, and the empty places last.
  using Set = std::array<std::unique_ptr<Entry>, kWays>;

  // The multiplication, by 2^64 over the golden ratio, carries a change in any
  // word up to the top bits, which pick the set.
  static uint64_t Hash(const Key& key) {
    uint64_t hash = key.workspace_limit;
    for (const uint64_t word : key.problem) hash = std::rotl(hash, 7) + word;
    return hash * 0x9e3779b97f4a7c15;
  }

  static void MoveToFront(Set& set, size_t way) {
    for (; way > 0; --way) set[way].swap(set[way - 1]);
  }

  // A fork may catch another thread halfway through a swap, with one entry in
  // two places. The child then starts with empty sets, and frees no old entry.
  std::unique_lock<std::mutex> Lock() {
    return mutex_.Lock([&] { std::construct_at(&sets_); });
  }

  Set& SetOf(uint64_t hash) { return sets_[hash >> (64 - kSetBits)]; }

  // Finds the key, and makes it the most recently used of its set. The caller
  // holds the lock.
  const Plans* Use(const Key& key, uint64_t hash) {
    Set& set = SetOf(hash);
    for (size_t way = 0; way < kWays && set[way] != nullptr; ++way) {
      const Entry& entry = *set[way];
      if (entry.hash == hash && entry.workspace_limit == key.workspace_limit &&
          std::equal(
              entry.problem.data(), entry.problem.data() + entry.problem.size(),
              key.problem.data(), key.problem.data() + key.problem.size())) {
        MoveToFront(set, way);
        return &entry.plans;
      }
    }
    return nullptr;
  }

  ForkSafe<std::mutex> mutex_;
  std::array<Set, size_t{1} << kSetBits> sets_;
};

}  // namespace kiln::internal

#endif  // KILN_LIB_DISPATCH_PLAN_CACHE_H_
