#include "bench/problems/fused_flags.h"

#include <cmath>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "bench/problems/command.h"
#include "bench/problems/flag_table.h"
#include "bench/problems/flags.h"
#include "bench/reference/operands.h"
#include "kernels/epilogue.h"
#include "kiln/internal/type_table.h"
#include "kiln/kiln.h"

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
            exists ? ", which fuses batch normalisation" : "",
            "; Kiln has 4 (bias and activation), 5 (activation) and 6 (bias)")};
  }
  const absl::StatusOr<ActivationFunction> function =
      ReadActivation(flags, "activMode");
  if (!function.ok()) return function.status();
  fusion.has_bias = flags.fusion_mode != kActivation;
  if (flags.fusion_mode != kBias) {
    const auto [activation, a, b, g] = *function;
    fusion.parameters = {.activation = activation, .a = a, .b = b, .g = g};
  }
  return absl::OkStatus();
}

// Gives an int8 layer the scales that calibration would: real outputs of about
// 1, and 32 steps for each unit.
void AddScales(const Convolution& convolution,
               reference::FusionOptions& fusion) {
  constexpr double kTypicalProduct = 8000;
  double terms = static_cast<double>(convolution.in_channels) /
                 static_cast<double>(convolution.groups);
  for (const int64_t taps : convolution.filter) {
    terms *= static_cast<double>(taps);
  }
  fusion.has_channel_scales = true;
  fusion.parameters.scale =
      static_cast<float>(1 / (kTypicalProduct * std::sqrt(terms + 1)));
  const DataType type = convolution.quantization.y_type;
  if (internal::IsFloat(type)) return;
  fusion.parameters.output_scale = 32;
  fusion.parameters.output_zero_point = type == DataType::kUint8 ? 128 : 0;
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

absl::StatusOr<ActivationFunction> ReadActivation(const Flags& flags,
                                                  std::string_view mode_flag) {
  if (flags.activation_mode < 0 ||
      flags.activation_mode >= kernels::kActivationCount) {
    return absl::InvalidArgumentError(
        absl::StrCat("--", mode_flag, " is ", flags.activation_mode,
                     "; it must be from 0 to ", kernels::kActivationCount - 1));
  }
  ActivationFunction function = {
      static_cast<Activation>(flags.activation_mode)};
  absl::Status status = ReadReal("alpha", flags.alpha, function.a);
  status.Update(ReadReal("beta", flags.beta, function.b));
  status.Update(ReadReal("gamma", flags.gamma, function.g));
  if (!status.ok()) return status;
  return function;
}

absl::Status AddFusion(Command& command) {
  const Convolution& last = command.convolutions.back();
  const bool rescales = last.quantization.y_type != DataType::kInt32;
  if (!command.is_fused_command && command.flags.bias == 0 && !rescales) {
    return absl::OkStatus();
  }
  if (!internal::TakesFusion(last.type) && !rescales) {
    return absl::UnimplementedError(
        absl::StrCat(internal::Name(last.type),
                     " takes no bias or activation without --out_type"));
  }
  reference::FusionOptions& fusion = command.fusion.emplace();
  fusion.has_bias = command.flags.bias != 0;
  if (command.is_fused_command) {
    absl::Status status = ReadFusedFlags(command.flags, fusion);
    if (!status.ok()) return status;
  }
  if (rescales) AddScales(last, fusion);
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
