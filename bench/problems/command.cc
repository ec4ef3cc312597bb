#include "bench/problems/command.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <tuple>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "bench/problems/flag_table.h"
#include "bench/problems/flags.h"
#include "bench/problems/fused_flags.h"
#include "kiln/convolution.h"
#include "kiln/internal/type_table.h"
#include "kiln/plan.h"
#include "kiln/problem.h"
#include "kiln/target.h"
#include "lib/cpu/workers.h"
#include "tables/text_file.h"

namespace kiln::bench {
namespace {

using tables::Quote;

// What the first word of a command, such as "convfp16", says.
struct Base {
  // Empty for a type that MIOpenDriver has and Kiln lacks.
  std::optional<DataType> type = {};
  // Of a fused command, the default --fusion_mode.
  std::optional<int64_t> fusion_mode = {};
};

// A name is an operation and then the suffix of a type.
std::optional<Base> BaseNamed(std::string_view name) {
  for (const internal::TypeInfo& info : internal::kTypes) {
    const std::string_view suffix = info.command_suffix;
    if (!info.is_operand || !name.ends_with(suffix)) continue;
    const std::string_view operation =
        name.substr(0, name.size() - suffix.size());
    if (operation == "conv") return Base{info.type};
    if (operation == "CBAInfer") return Base{info.type, 0};
    if (operation == "CAInfer") return Base{info.type, 5};
  }
  if (name == "convfp8" || name == "convbfp8") return Base{};
  return std::nullopt;
}

absl::StatusOr<Base> FindBase(std::span<const std::string> arguments) {
  const std::string name = arguments.empty() ? "" : arguments[0];
  if (const std::optional<Base> base = BaseNamed(name)) return *base;
  std::string names;
  for (const internal::TypeInfo& info : internal::kTypes) {
    if (!info.is_operand) continue;
    absl::StrAppend(&names, names.empty() ? "conv" : ", conv",
                    info.command_suffix);
  }
  return absl::InvalidArgumentError(
      absl::StrCat("expected ", names,
                   ", CBAInfer, pool, bnorm, softmax or activ, but found ",
                   Quote(name), "; see --help"));
}

absl::Status CheckValues(const Flags& flags) {
  if (flags.mode != "conv" && flags.mode != "trans") {
    return NotOneOf("mode", flags.mode, "conv or trans");
  }
  if (flags.pad_mode != "default" && flags.pad_mode != "same" &&
      flags.pad_mode != "valid") {
    return NotOneOf("pad_mode", flags.pad_mode, "default, same or valid");
  }
  constexpr int64_t kAny = std::numeric_limits<int64_t>::max();
  const std::tuple<std::string_view, int64_t, int64_t, int64_t> ranges[] = {
      {"spatial_dim", flags.spatial_dim, 1, 3},
      {"forw", flags.forw, 0, 7},
      {"workspace_limit", flags.workspace_limit, 0, kAny},
      {"batch_invariant", flags.batch_invariant, 0, 1},
      {"fp16_as_bf16", flags.fp16_as_bf16, -1, 1},
      {"threads", flags.threads, 0, internal::Workers::kMaxCount},
      {"iter", flags.iter, 1, kAny},
      {"gpubuffer_check", flags.gpubuffer_check, 0, 2},
  };
  for (const auto& [flag, value, min, max] : ranges) {
    if (value >= min && value <= max) continue;
    return NotOneOf(flag, absl::StrCat(value),
                    max == kAny ? absl::StrCat("at least ", min)
                                : absl::StrCat("from ", min, " to ", max));
  }
  return absl::OkStatus();
}

// What MIOpenDriver pads each side with for `same`. It drops an odd remainder.
int64_t SamePadding(int64_t input, int64_t filter, int64_t stride) {
  // The library will name these.
  if (std::min({stride, filter, input}) < 1) return 0;
  const int64_t last_step = (input - 1) % stride + 1;
  return std::max<int64_t>(filter - last_step, 0) / 2;
}

void ApplyPadMode(bool same, Convolution& convolution) {
  const auto all_ones = [](const Dims& values) {
    return std::ranges::all_of(values,
                               [](int64_t value) { return value == 1; });
  };
  if (convolution.transposed ||
      !(all_ones(convolution.dilation) || all_ones(convolution.filter))) {
    return;
  }
  for (size_t i = 0; i < convolution.input.size(); ++i) {
    convolution.pad[i] = convolution.pad_end[i] =
        same ? SamePadding(convolution.input[i], convolution.filter[i],
                           convolution.stride[i])
             : 0;
  }
}

// `text` lists the dimensions from the slowest to the fastest.
absl::Status SetLayout(std::string_view flag, std::string_view text,
                       const Tensor& packed, Layout& layout) {
  const size_t rank = packed.lengths().size();
  const std::string spatial = std::string("DHW").substr(5 - rank);
  const std::string letters = "NC" + spatial;
  const std::string order = absl::AsciiStrToUpper(text);
  if (order.empty() || order == letters) return absl::OkStatus();
  if (order == "NCHWC" || order == "CHWNC") {
    return absl::UnimplementedError(
        absl::StrCat("--", flag, " is ", Quote(text),
                     ", but Kiln lacks vectorised layouts"));
  }
  if (!std::ranges::is_permutation(order, letters)) {
    return NotOneOf(flag, text,
                    absl::StrCat("an order of ", letters,
                                 " when --spatial_dim is ", rank - 2));
  }
  if (order == "N" + spatial + "C") {
    layout = Packed::kChannelsLast;
    return absl::OkStatus();
  }
  Dims strides(rank);
  int64_t stride = 1;
  for (size_t i = rank; i-- > 0;) {
    const size_t dimension = letters.find(order[i]);
    strides[dimension] = stride;
    stride *= packed.lengths()[dimension];
  }
  layout = strides;
  return absl::OkStatus();
}

absl::Status ReadType(std::string_view flag, std::string_view name,
                      DataType& type) {
  for (const internal::TypeInfo& info : internal::kTypes) {
    if (info.name != name) continue;
    type = info.type;
    return absl::OkStatus();
  }
  return NotOneOf(flag, name, "a type, such as uint8");
}

absl::Status ReadQuantization(const Flags& flags, Quantization& quantization) {
  if (!std::in_range<int32_t>(flags.in_zero_point)) {
    return NotOneOf("in_zero_point", absl::StrCat(flags.in_zero_point),
                    "a value of x");
  }
  quantization.x_zero_point = static_cast<int32_t>(flags.in_zero_point);
  absl::Status status = ReadType("in_type", flags.in_type, quantization.x_type);
  status.Update(ReadType("out_type", flags.out_type, quantization.y_type));
  return status;
}

absl::StatusOr<Convolution> ReadConvolution(const Flags& flags, DataType type) {
  const auto used = [&](const Flags::Axes& axes) {
    return Dims(axes.end() - flags.spatial_dim, axes.end());
  };
  Convolution convolution = {.type = type,
                             .batch = flags.batchsize,
                             .in_channels = flags.in_channels,
                             .out_channels = flags.out_channels,
                             .groups = flags.group_count,
                             .input = used(flags.in),
                             .filter = used(flags.fil),
                             .stride = used(flags.conv_stride),
                             .dilation = used(flags.dilation),
                             .pad = used(flags.pad),
                             .pad_end = used(flags.pad_end),
                             .transposed = flags.mode == "trans"};
  for (size_t i = 0; i < convolution.pad.size(); ++i) {
    if (convolution.pad_end[i] == -1) {
      convolution.pad_end[i] = convolution.pad[i];
    }
  }
  if (convolution.transposed) {
    convolution.output_pad = used(flags.trans_output_pad);
  }
  if (flags.pad_mode != "default") {
    ApplyPadMode(flags.pad_mode == "same", convolution);
  }

  const Dims crops = used(flags.crop_end);
  for (size_t i = 0; i < crops.size(); ++i) {
    int64_t& pad_end = convolution.pad_end[i];
    if (crops[i] < 0 || __builtin_sub_overflow(pad_end, crops[i], &pad_end)) {
      return absl::InvalidArgumentError(absl::StrCat(
          "--crop_end is ", crops[i], ", which is negative or too large"));
    }
  }

  absl::Status status = ReadQuantization(flags, convolution.quantization);
  if (!status.ok()) return status;
  const absl::StatusOr<Problem> packed = Problem::Create(convolution);
  if (!packed.ok()) return packed.status();
  status = SetLayout("in_layout", flags.in_layout, packed->x(),
                     convolution.x_layout);
  status.Update(SetLayout("fil_layout", flags.fil_layout, packed->w(),
                          convolution.w_layout));
  status.Update(SetLayout("out_layout", flags.out_layout, packed->y(),
                          convolution.y_layout));
  if (!status.ok()) return status;
  return convolution;
}

}  // namespace

absl::StatusOr<Settings> ReadSettings(const Flags& flags) {
  absl::Status status = RefuseLackingFeatures(flags);
  status.Update(CheckValues(flags));
  if (!status.ok()) return status;
  const absl::StatusOr<Target> target = Target::Parse(flags.target);
  if (!target.ok()) return target.status();

  if (flags.workgroups != "auto" && flags.workgroups != "all" &&
      flags.workgroups != "chosen") {
    return NotOneOf("workgroups", flags.workgroups, "auto, all or chosen");
  }

  Policy policy = {
      .workspace_limit = static_cast<size_t>(flags.workspace_limit),
      .batch_invariant = flags.batch_invariant == 1,
      .config = flags.config};
  if (flags.fp16_as_bf16 >= 0) policy.fp16_as_bf16 = flags.fp16_as_bf16 == 1;
  if (flags.solution != "0" && !flags.solution.starts_with('-')) {
    policy.solver = flags.solution;
  }
  if (flags.winograd == "none") {
    policy.winograd = Winograd::kNone;
  } else if (flags.winograd == "rounded") {
    policy.winograd = Winograd::kRoundedTransforms;
  } else if (flags.winograd != "fp32") {
    return NotOneOf("winograd", flags.winograd, "none, fp32 or rounded");
  }
  return Settings{*target, policy};
}

bool IsBaseName(std::string_view word) { return BaseNamed(word).has_value(); }

absl::StatusOr<Flags> ParseCommandFlags(
    std::span<const std::string> arguments) {
  const absl::StatusOr<Base> base = FindBase(arguments);
  if (!base.ok()) return base.status();
  Flags flags;
  std::vector<std::string> rest(arguments.begin() + 1, arguments.end());
  if (const std::optional<int64_t> mode = base->fusion_mode) {
    flags = FusedDefaults(*mode);
    SpellOutFusedLetters(rest);
  }
  absl::Status parsed = ParseFlags(rest, flags);
  if (!parsed.ok()) return parsed;
  return flags;
}

absl::StatusOr<Command> ParseCommand(std::span<const std::string> arguments) {
  const absl::StatusOr<Base> base = FindBase(arguments);
  if (!base.ok()) return base.status();
  const std::optional<DataType> type = base->type;
  if (!type.has_value()) {
    return absl::UnimplementedError(
        absl::StrCat(arguments[0], " needs 8-bit floats, which Kiln lacks"));
  }
  absl::StatusOr<Flags> parsed = ParseCommandFlags(arguments);
  if (!parsed.ok()) return parsed.status();
  Flags& flags = *parsed;
  absl::StatusOr<Settings> settings = ReadSettings(flags);
  if (!settings.ok()) return settings.status();
  absl::StatusOr<Convolution> convolution = ReadConvolution(flags, *type);
  if (!convolution.ok()) return convolution.status();

  int64_t mask = flags.forw == 0 ? 7 : flags.forw;
  if (base->fusion_mode.has_value()) mask = 1;
  Command command = {std::move(flags), *std::move(settings), {}};
  if (!internal::HasBackward(*type) && mask != 1) {
    if ((mask & 1) == 0) {
      return absl::UnimplementedError(absl::StrCat("--forw is ", mask, ", but ",
                                                   internal::Name(*type),
                                                   " is forward only"));
    }
    command.omits_backward = true;
    mask = 1;
  }
  for (const Direction direction :
       {Direction::kForward, Direction::kBackwardData,
        Direction::kBackwardWeights}) {
    convolution->direction = direction;
    if ((mask >> static_cast<int>(direction) & 1) != 0) {
      command.convolutions.push_back(*convolution);
    }
  }
  command.is_fused_command = base->fusion_mode.has_value();
  absl::Status fuses = AddFusion(command);
  if (!fuses.ok()) return fuses;
  return command;
}

}  // namespace kiln::bench
