// What a `conv` command line asks for.

#ifndef KILN_BENCH_PROBLEMS_COMMAND_H_
#define KILN_BENCH_PROBLEMS_COMMAND_H_

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "bench/problems/flags.h"
#include "bench/reference/operands.h"
#include "kiln/convolution.h"
#include "kiln/plan.h"
#include "kiln/target.h"

namespace kiln::bench {

// The part of the flags that is not about one problem.
struct Settings {
  Target target;
  Policy policy;
};

absl::StatusOr<Settings> ReadSettings(const Flags& flags);

struct Command {
  Flags flags;
  Settings settings;
  // One for each direction. They are checked only when they are planned.
  std::vector<Convolution> convolutions;
  // Whether -F also asked for the backward passes of a type that has none.
  bool omits_backward = false;
  // Of the forward pass: for CBAInfer, or for --bias.
  std::optional<reference::FusionOptions> fusion = {};
  bool is_fused_command = false;
  // For --bias, with a backward pass. See OperandOptions::bias_gradient.
  std::optional<Convolution> bias_gradient = {};
  // Whether the policy's solver is only the one that a log says MIOpen ran.
  bool has_logged_solver = false;
  // For the user: how this differs from what a file's line says.
  std::string note = {};
};

// Whether `word` is one of MIOpenDriver's names for a convolution, which
// includes some that Kiln refuses.
bool IsBaseName(std::string_view word);

// Reads the flags after the base name, whose letters depend on that name.
absl::StatusOr<Flags> ParseCommandFlags(std::span<const std::string> arguments);

// `arguments` start with the base name. Gives kUnimplemented if they ask for
// something that Kiln lacks, and kInvalidArgument if they are wrong.
absl::StatusOr<Command> ParseCommand(std::span<const std::string> arguments);

}  // namespace kiln::bench

#endif  // KILN_BENCH_PROBLEMS_COMMAND_H_
