#ifndef KILN_BENCH_PROBLEMS_KEY_TO_COMMAND_H_
#define KILN_BENCH_PROBLEMS_KEY_TO_COMMAND_H_

#include <string>
#include <string_view>

#include "absl/status/statusor.h"

namespace kiln::bench {

// The driver command for a perf-db or find-db key.
//
// A backward perf-db key does not hold the size of x, and a stride of s leaves
// s candidates on each axis. This takes the largest. A key with dashes holds
// both sizes, and gets --pad_end flags if they fit only SAME padding.
absl::StatusOr<std::string> CommandForKey(std::string_view key);

}  // namespace kiln::bench

#endif  // KILN_BENCH_PROBLEMS_KEY_TO_COMMAND_H_
