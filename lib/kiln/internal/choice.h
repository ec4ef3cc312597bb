#ifndef KILN_INTERNAL_CHOICE_H_
#define KILN_INTERNAL_CHOICE_H_

#include <array>
#include <cstddef>
#include <cstdint>

namespace kiln::internal {

class Solver;

inline constexpr size_t kMaxFields = 16;

// A value for each of a solver's fields, and then zeros.
using Config = std::array<int32_t, kMaxFields>;

// Where a configuration came from.
enum class Source : uint8_t {
  kTuned,     // A record of Kiln's tuner.
  kImported,  // A record of MIOpen's.
  kModel,     // The cost model.
  kForced,    // Policy::config.
};

struct Choice {
  const Solver* solver = nullptr;
  Config config = {};
  Source source = Source::kModel;
  int64_t workspace = 0;
  int64_t cost = 0;           // In modelled nanoseconds.
  bool fp16_as_bf16 = false;  // As in Request.
};

}  // namespace kiln::internal

#endif  // KILN_INTERNAL_CHOICE_H_
