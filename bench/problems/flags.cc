#include "bench/problems/flags.h"

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/strings/strip.h"
#include "tables/text_file.h"

namespace kiln::bench {
namespace {

using tables::Quote;
using Number = int64_t Flags::*;
using Text = std::string Flags::*;
using PerAxis = Flags::Axes Flags::*;

struct Flag {
  std::string_view letters;  // None, one, or one for each axis.
  std::string_view name;
  std::variant<Number, Text, PerAxis> member;
  std::string_view help;
};

constexpr Flag kProblemFlags[] = {
    {"_", "spatial_dim", &Flags::spatial_dim,
     "1, 2 or 3; flags of the unused axes are ignored"},
    {"n", "batchsize", &Flags::batchsize, "samples"},
    {"c", "in_channels", &Flags::in_channels, "channels of x, all groups"},
    {"k", "out_channels", &Flags::out_channels, "channels of y, all groups"},
    {"g", "group_count", &Flags::group_count, "groups"},
    {"!HW", "in", &Flags::in, "size of x, in every direction"},
    {"@yx", "fil", &Flags::fil, "filter size"},
    {"#uv", "conv_stride", &Flags::conv_stride, "stride"},
    {"^lj", "dilation", &Flags::dilation, "dilation"},
    {"$pq", "pad", &Flags::pad, "zeros on each side"},
    {"", "pad_end", &Flags::pad_end, "zeros at the far side; -1 for the same"},
    {"", "crop_end", &Flags::crop_end, "taken off the far side's padding"},
    {"%YX", "trans_output_pad", &Flags::trans_output_pad,
     "output padding, with -m trans"},
    {"m", "mode", &Flags::mode, "conv, or trans for transposed"},
    {"z", "pad_mode", &Flags::pad_mode,
     "default; same or valid replace the pads"},
    {"F", "forw", &Flags::forw, "sum of 1 forward, 2 data, 4 weights; 0 all"},
    {"I", "in_layout", &Flags::in_layout,
     "of x: NCHW, NHWC, NDHWC or any other order"},
    {"f", "fil_layout", &Flags::fil_layout, "of w"},
    {"O", "out_layout", &Flags::out_layout, "of y"},
};

constexpr Flag kFusionFlags[] = {
    {"b", "bias", &Flags::bias,
     "1 adds a bias forward, and its gradient backward"},
    {"", "fusion_mode", &Flags::fusion_mode,
     "-F or -J of CBAInfer: 4 bias and activation, 5 activation, 6 bias"},
    {"", "activMode", &Flags::activation_mode,
     "-m of CBAInfer: a miopenActivationMode_t"},
    {"", "alpha", &Flags::alpha, "-A of CBAInfer: the activation's a"},
    {"", "beta", &Flags::beta, "-B of CBAInfer: its b"},
    {"", "gamma", &Flags::gamma, "-G of CBAInfer: its g"},
};

constexpr Flag kPlanFlags[] = {
    {"", "target", &Flags::target,
     "cpu, portable, avx2, avx512, gfx942, gfx942@228, ..."},
    {"S", "solution", &Flags::solution,
     "force a solver, by name or number; 0 lists them"},
    {"", "config", &Flags::config,
     "force fields of the solver, as field=value,..."},
    {"", "workspace_limit", &Flags::workspace_limit, "in bytes"},
    {"", "winograd", &Flags::winograd,
     "the least accurate allowed: none (exact on integers), fp32 or rounded"},
    {"", "batch_invariant", &Flags::batch_invariant,
     "1: a sample's bits do not depend on its batch"},
    {"", "fp16_as_bf16", &Flags::fp16_as_bf16,
     "on gfx90a, multiply fp16 as bf16: 0, 1, or -1 for backward passes"},
};

constexpr Flag kRunFlags[] = {
    {"", "workgroups", &Flags::workgroups,
     "for driver_sim: all, chosen, or auto to go by size"},
    {"", "threads", &Flags::threads, "0 for one on each CPU"},
    {"i", "iter", &Flags::iter,
     "runs of each direction; the average omits the first"},
    {"t", "time", &Flags::time, "1 prints times and rates"},
    {"w", "wall", &Flags::wall, "1 or 2 adds the wall-clock time, with -t 1"},
    {"V", "verify", &Flags::verify,
     "1 checks each element against an fp64 reference"},
    {"~", "gpubuffer_check", &Flags::gpubuffer_check,
     "unmapped page: 1 before each buffer, 2 after"},
    {"d", "in_data", &Flags::in_data, "raw file to read x from"},
    {"e", "weights", &Flags::weights, "raw file to read w from"},
    {"D", "dout_data", &Flags::dout_data, "raw file to read dy from"},
    {"a", "in_bias", &Flags::in_bias, "raw file to read the bias from"},
    {"o", "dump_output", &Flags::dump_output,
     "1 writes the tensors to dump_*.bin"},
};

constexpr Flag kTuningFlags[] = {
    {"", "output", &Flags::output,
     "the perf-db to add to; by default TARGET.udb.txt"},
    {"", "retune", &Flags::retune, "1 times again what the output already has"},
};

constexpr Flag kIgnoredFlags[] = {
    {"s", "search", &Flags::search, ""},
    {"&", "tuning_policy", &Flags::tuning_policy, ""},
    {"M", "math_type", &Flags::math_type, ""},
    {"C", "verification_cache", &Flags::verification_cache, ""},
    {"G", "gpualloc", &Flags::gpualloc, ""},
    {"N", "init_output_nan", &Flags::init_output_nan, ""},
    {"r", "pad_val", &Flags::pad_val, ""},
    {"P", "printconv", &Flags::printconv, ""},
    {"", "bnMode", &Flags::batch_norm_mode, ""},
    {"", "dot_graph", &Flags::dot_graph, ""},
};

constexpr Flag kLackingFlags[] = {
    {"Z", "tensor_vect", &Flags::tensor_vect, "vectorised layouts"},
    {"L", "vector_length", &Flags::vector_length, "vectorised layouts"},
    {"U", "in_cast_type", &Flags::in_cast_type, "casts"},
    {"R", "wei_cast_type", &Flags::wei_cast_type, "casts"},
    {"T", "out_cast_type", &Flags::out_cast_type, "casts"},
    {"J", "use_hip_graph", &Flags::use_hip_graph, "HIP graphs"},
};

struct Section {
  std::string_view title;
  std::span<const Flag> flags;
};

constexpr Section kSections[] = {
    {"Problem", kProblemFlags},
    {"Fusion", kFusionFlags},
    {"Plan", kPlanFlags},
    {"Run", kRunFlags},
    {"Tuning", kTuningFlags},
    {"Accepted, with no meaning for Kiln", kIgnoredFlags},
    {"Refused unless at their defaults, since Kiln lacks these", kLackingFlags},
};

// If `spelling` names the flag, gives the axis that it names, or else 0.
std::optional<size_t> Match(const Flag& flag, std::string_view spelling) {
  size_t axis = std::string_view::npos;
  if (!absl::ConsumePrefix(&spelling, "--")) {
    if (spelling.size() == 2) axis = flag.letters.find(spelling[1]);
  } else if (!std::holds_alternative<PerAxis>(flag.member)) {
    if (spelling == flag.name) axis = 0;
  } else if (absl::ConsumePrefix(&spelling, flag.name) &&
             spelling.size() == 2 && spelling[0] == '_') {
    axis = std::string_view("dhw").find(spelling[1]);
  }
  if (axis == std::string_view::npos) return std::nullopt;
  return axis;
}

absl::Status Set(std::string_view spelling,
                 std::optional<std::string_view> value, Flags& flags) {
  for (const Section& section : kSections) {
    for (const Flag& flag : section.flags) {
      const std::optional<size_t> axis = Match(flag, spelling);
      if (!axis.has_value()) continue;
      if (!value.has_value()) {
        return absl::InvalidArgumentError(
            absl::StrCat(spelling, " needs a value"));
      }
      if (const Text* text = std::get_if<Text>(&flag.member)) {
        flags.*(*text) = *value;
        return absl::OkStatus();
      }
      const Number* number = std::get_if<Number>(&flag.member);
      int64_t& slot = number != nullptr
                          ? flags.*(*number)
                          : (flags.*std::get<PerAxis>(flag.member))[*axis];
      if (absl::SimpleAtoi(*value, &slot)) return absl::OkStatus();
      return absl::InvalidArgumentError(
          absl::StrCat(spelling, " is ", Quote(*value),
                       "; it must be a whole number that fits in 64 bits"));
    }
  }
  return absl::InvalidArgumentError(
      absl::StrCat("there is no flag ", Quote(spelling), "; see --help"));
}

std::string ValueText(const Flag& flag, const Flags& flags) {
  if (const Text* text = std::get_if<Text>(&flag.member)) return flags.*(*text);
  const Number* number = std::get_if<Number>(&flag.member);
  return absl::StrCat(number != nullptr
                          ? flags.*(*number)
                          : (flags.*std::get<PerAxis>(flag.member))[0]);
}

}  // namespace

absl::Status ParseFlags(std::span<const std::string> arguments, Flags& flags,
                        std::vector<size_t>* words) {
  for (size_t i = 0; i < arguments.size(); ++i) {
    const std::string_view argument = arguments[i];
    if (argument.size() < 2 || argument[0] != '-') {
      if (words == nullptr) {
        return absl::InvalidArgumentError(
            absl::StrCat("expected a flag, but found ", Quote(argument)));
      }
      words->push_back(i);
      continue;
    }
    const size_t equals = argument.find('=');
    std::optional<std::string_view> value;
    if (equals != std::string_view::npos) {
      value = argument.substr(equals + 1);
    } else if (i + 1 < arguments.size()) {
      value = arguments[++i];
    }
    const absl::Status status = Set(argument.substr(0, equals), value, flags);
    if (!status.ok()) return status;
  }
  return absl::OkStatus();
}

absl::Status RefuseLackingFeatures(const Flags& flags) {
  const Flags defaults;
  for (const Flag& flag : kLackingFlags) {
    const std::string value = ValueText(flag, flags);
    if (value != ValueText(flag, defaults)) {
      return absl::UnimplementedError(
          absl::StrCat("--", flag.name, " is ", Quote(value),
                       ", but Kiln lacks ", flag.help));
    }
  }
  return absl::OkStatus();
}

std::string FlagHelp() {
  std::string help;
  for (const Section& section : kSections) {
    absl::StrAppend(&help, "\n", section.title, ":\n");
    for (const Flag& flag : section.flags) {
      std::string spellings;
      for (const char letter : flag.letters) {
        absl::StrAppendFormat(&spellings, "-%c ", letter);
      }
      absl::StrAppend(
          &spellings, "--", flag.name,
          std::holds_alternative<PerAxis>(flag.member) ? "_{d,h,w}" : "");
      const std::string value = ValueText(flag, Flags());
      absl::StrAppendFormat(&help, "  %-36s %s%s\n", spellings, flag.help,
                            value.empty() ? "" : " [" + value + "]");
    }
  }
  return help;
}

}  // namespace kiln::bench
