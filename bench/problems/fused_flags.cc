#include "bench/problems/fused_flags.h"

#include <cmath>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <tuple>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "bench/problems/command.h"
#include "bench/problems/flags.h"
#include "bench/reference/operands.h"
#include "kiln/internal/type_table.h"
#include "kiln/kiln.h"
#include "tables/text_file.h"

namespace kiln::bench {
namespace {

// MIOpenDriver's numbers. Those below these have a batch normalisation.
enum FusionMode : uint8_t { kBiasAndActivation = 4, kActivation, kBias };

absl::Status ReadFusedFlags(const Flags& flags,
                            reference::FusionOptions& fusion) {
  if (flags.fusion_mode < kBiasAndActivation || flags.fusion_mode > kBias) {
    const bool exists =
        flags.fusion_mode >= 0 && flags.fusion_mode < kBiasAndActivation;
    return {
        exists ? absl::StatusCode::kUnimplemented
               : absl::StatusCode::kInvalidArgument,
        absl::StrCat(
            "--fusion_mode is ", flags.fusion_mode,
            exists ? ", which needs batch normalisation" : "",
            "; Kiln has 4 (bias and activation), 5 (activation) and 6 (bias)")};
  }
  if (flags.activation_mode < 0 ||
      flags.activation_mode > static_cast<int>(Activation::kClamp)) {
    return absl::InvalidArgumentError(absl::StrCat(
        "--activMode is ", flags.activation_mode, "; it must be from 0 to 10"));
  }
  fusion.has_bias = flags.fusion_mode != kActivation;
  Fusion& parameters = fusion.parameters;
  if (flags.fusion_mode != kBias) {
    parameters.activation = static_cast<Activation>(flags.activation_mode);
  }
  for (const auto& [name, text, value] :
       {std::tuple("alpha", flags.alpha, &parameters.a),
        {"beta", flags.beta, &parameters.b},
        {"gamma", flags.gamma, &parameters.g}}) {
    if (absl::SimpleAtof(text, value) && std::isfinite(*value)) continue;
    return absl::InvalidArgumentError(absl::StrCat(
        "--", name, " is ", tables::Quote(text), "; it must be a number"));
  }
  return absl::OkStatus();
}

}  // namespace

Flags FusedDefaults(int64_t fusion_mode) {
  Flags flags;
  flags.fusion_mode = fusion_mode;
  flags.batchsize = 32;
  flags.in[0] = 1;
  flags.iter = 1;
  return flags;
}

void SpellOutFusedLetters(std::span<std::string> arguments) {
  constexpr std::pair<std::string_view, std::string_view> kNames[] = {
      {"-F", "--fusion_mode"}, {"-J", "--fusion_mode"}, {"-m", "--activMode"},
      {"-A", "--alpha"},       {"-B", "--beta"},        {"-G", "--gamma"},
      {"-M", "--bnMode"},      {"-D", "--dot_graph"}};
  for (std::string& argument : arguments) {
    for (const auto& [letter, name] : kNames) {
      if (argument.substr(0, argument.find('=')) == letter) {
        argument.replace(0, letter.size(), name);
      }
    }
  }
}

absl::Status AddFusion(Command& command) {
  if (command.is_fused_command) {
    return ReadFusedFlags(command.flags, command.fusion.emplace());
  }
  if (command.flags.bias == 0) return absl::OkStatus();
  const Convolution& last = command.convolutions.back();
  if (!internal::TakesFusion(last.type)) {
    return absl::UnimplementedError(
        absl::StrCat(internal::Name(last.type), " takes no bias"));
  }
  command.fusion = {.has_bias = true};
  if (last.direction == Direction::kForward) return absl::OkStatus();
  const absl::StatusOr<Problem> problem = Problem::Create(last);
  if (!problem.ok()) return problem.status();
  if (problem->y().size() == 0) {
    return absl::UnimplementedError("an empty dy has no bias gradient in Kiln");
  }
  const auto lengths = problem->y().lengths();
  command.bias_gradient = {.direction = Direction::kBackwardWeights,
                           .type = last.type,
                           .batch = last.batch,
                           .in_channels = 1,
                           .out_channels = last.out_channels,
                           .input = Dims(lengths.begin() + 2, lengths.end()),
                           .filter = {1},
                           .y_layout = last.y_layout};
  return absl::OkStatus();
}

}  // namespace kiln::bench
