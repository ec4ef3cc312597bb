// How a solver says what it cannot do.
//
// Each limit is a named constant, which the solver both lists in its traits and
// checks. A check that fails records why, and returns false, so that later
// checks can rely on the earlier ones:
//
//   Verdict verdict;
//   if (verdict.Within(kSplitLimit, split, 1, 64) &&
//       verdict.Holds(kCompiledTile, tile != nullptr)) {
//     verdict.cost = CostOf(*tile, split);
//   }

#ifndef KILN_LIB_DISPATCH_LIMIT_H_
#define KILN_LIB_DISPATCH_LIMIT_H_

#include <cstdint>
#include <optional>
#include <string_view>

namespace kiln::internal {

struct Limit {
  std::string_view name;
  // For a range, why it is so. For a yes-or-no limit, the whole refusal.
  std::string_view reason;
};

// A value and the range that it must be in, both ends included.
struct Reading {
  int64_t value = 0;
  int64_t min = 0;
  int64_t max = 0;
};

// Every solver that can split K has this one.
inline constexpr Limit kBatchInvariantSplit = {
    "batch_invariant_split",
    "a batch-invariant plan cannot be split, since the workspace would grow "
    "with the batch"};

struct Refusal {
  const Limit* limit;
  std::optional<Reading> reading = {};  // Unless the limit is yes-or-no.
  std::string_view unread = {};         // Text that could not be parsed.
};

// What a solver says of a configuration: a refusal, or what it needs and costs.
struct Verdict {
  bool Within(const Limit& limit, int64_t value, int64_t min, int64_t max) {
    if (value >= min && value <= max) return true;
    refusal = Refusal{&limit, Reading{value, min, max}};
    return false;
  }

  bool Holds(const Limit& limit, bool condition) {
    if (!condition) refusal = Refusal{&limit};
    return condition;
  }

  std::optional<Refusal> refusal = {};
  int64_t workspace = 0;  // In bytes.
  int64_t cost = 0;       // Modelled nanoseconds; for a CPU, those of one core.
};

}  // namespace kiln::internal

#endif  // KILN_LIB_DISPATCH_LIMIT_H_
