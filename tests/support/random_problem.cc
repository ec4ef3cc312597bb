#include "tests/support/random_problem.h"

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <numeric>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "bench/reference/verify.h"
#include "kernels/cpu/instruction_sets.h"
#include "kernels/cpu/operand_format.h"
#include "kernels/epilogue.h"
#include "kernels/gpu/kernels.h"
#include "kiln/convolution.h"
#include "kiln/internal/type_table.h"
#include "kiln/problem.h"
#include "kiln/target.h"
#include "lib/core/access.h"
#include "lib/core/enums.h"
#include "lib/core/lowering.h"
#include "lib/cpu/solvers/gemm_lowering.h"
#include "lib/gpu/gpu_solver.h"

namespace kiln::test {
namespace {

// Any order of the dimensions, with gaps after some.
Dims RandomStrides(Random& random, const Tensor& tensor) {
  std::vector<size_t> order(tensor.lengths().size());
  std::iota(order.begin(), order.end(), 0);
  for (int64_t i = 1; i < std::ssize(order); ++i) {
    std::swap(order[i], order[random.Between(0, i)]);
  }
  Dims strides(order.size());
  int64_t span = 1;
  for (const size_t dimension : order) {
    strides[dimension] = span + (random.OneIn(3) ? random.Between(1, 3) : 0);
    span += (tensor.lengths()[dimension] - 1) * strides[dimension];
  }
  return strides;
}

void AddRandomAxis(Random& random, int64_t largest, Convolution& c) {
  c.input.push_back(random.OneIn(8) ? 1 : random.Between(1, largest));
  c.filter.push_back(random.OneOf({1, 1, 2, 3, 3, 3, 4, 5, 7}));
  c.stride.push_back(random.OneOf({1, 1, 1, 1, 2, 2, 3, 4, 6}));
  c.dilation.push_back(random.OneOf({1, 1, 1, 1, 2, 3, 4, 9}));
  c.pad.push_back(random.OneOf({0, 0, 1, 1, 2, 3, 8}));
  c.pad_end.push_back(random.OneIn(3) ? random.Between(0, 4) : c.pad.back());
  c.output_pad.push_back(c.transposed ? random.Between(0, c.stride.back() - 1)
                                      : 0);
}

// A type that has only the forward direction is drawn half as often.
DataType RandomType(Random& random, std::span<const DataType> types) {
  std::vector<DataType> lots;
  for (const DataType type : types) {
    lots.insert(lots.end(), internal::HasBackward(type) ? 2 : 1, type);
  }
  return lots[random.Between(1, std::ssize(lots)) - 1];
}

Convolution RandomKind(Random& random, std::span<const DataType> types) {
  Convolution c = {.stride = {}, .dilation = {}, .pad = {}, .output_pad = {}};
  c.type = RandomType(random, types);
  c.direction = static_cast<Direction>(
      internal::HasBackward(c.type) ? random.Between(0, 2) : 0);
  c.transposed = random.OneIn(3);
  return c;
}

Convolution RandomShape(Random& random, Convolution c, int64_t rank) {
  c.batch = random.Between(1, random.OneOf({1, 3, 9}));
  c.groups = random.OneIn(3) ? random.Between(2, random.OneOf({4, 40, 80})) : 1;
  const auto channels = [&] {
    return c.groups * random.Between(1, c.groups > 4
                                            ? random.OneOf({1, 4})
                                            : random.OneOf({4, 40, 150}));
  };
  c.in_channels = channels();
  c.out_channels = channels();
  const int64_t largest = random.OneOf({6, 12, rank == 1 ? 500 : 60 / rank});
  for (int64_t i = 0; i < rank; ++i) AddRandomAxis(random, largest, c);
  return c;
}

// Shortens some strides, to 0 or to less than the faster dimensions span.
Dims OverlappingStrides(Random& random, const Tensor& tensor) {
  Dims strides(tensor.strides().begin(), tensor.strides().end());
  for (int64_t& stride : strides) {
    if (!random.OneIn(3)) continue;
    stride = random.OneOf({0, 0, 1, stride / 2, random.Between(0, stride)});
  }
  return strides;
}

// The result may be invalid. Its lists have a value for each axis.
Convolution WithUnusualSizes(Random& random, Convolution c) {
  const size_t rank = c.input.size();
  if (c.pad_end.empty()) c.pad_end = c.pad;
  for (Dims* list :
       {&c.filter, &c.stride, &c.dilation, &c.pad, &c.pad_end, &c.output_pad}) {
    const int64_t first = list->front();
    list->resize(rank, first);
  }
  for (size_t i = 0; i < rank; ++i) {
    if (random.OneIn(2)) c.pad[i] = -random.OneOf({1, 1, 2, 3, 5, 11});
    if (random.OneIn(2)) c.pad_end[i] = random.Between(-5, 12);
    if (c.transposed) {
      c.output_pad[i] =
          random.Between(1, std::max(c.stride[i], c.dilation[i])) - 1;
    }
  }
  if (random.OneIn(12)) {
    int64_t* const sizes[] = {&c.batch, &c.in_channels, &c.out_channels,
                              &c.input.front(), &c.filter.back()};
    *sizes[random.Between(1, std::ssize(sizes)) - 1] = 0;
  }
  return c;
}

std::string ToString(const Layout& layout) {
  if (const auto* strides = std::get_if<Dims>(&layout)) {
    return absl::StrJoin(*strides, ",");
  }
  return std::get<Packed>(layout) == Packed::kChannelsFirst ? "first" : "last";
}

struct Blocks {
  int64_t rows;
  int64_t columns;
  int64_t k;
};

// The fields that the CPU's solvers share.
std::string RandomBlocks(Random& random, const Problem& problem,
                         const Target& target, const Blocks& least,
                         const Blocks& most) {
  const auto tiles = internal::Access::InstructionSetOf(target).tiles;
  const cpu::Tile& tile = tiles[random.Between(1, std::ssize(tiles)) - 1];
  const int64_t rows =
      random.Between(least.rows, random.OneOf({least.rows + 7, 60, most.rows}));
  const int64_t columns =
      random.Between(std::max<int64_t>(least.columns, tile.columns),
                     random.OneOf({tile.columns + 6, most.columns}));
  const int64_t k =
      random.Between(least.k, random.OneOf({least.k + 7, 60, most.k}));
  const int64_t split = random.OneOf({1, 1, 2, 3, 7});
  return absl::StrFormat(
      "tile_rows=%d,tile_columns=%d,block_rows=%d,block_columns=%d,block_depth="
      "%d,split=%d",
      tile.rows, tile.columns, rows, columns, k,
      internal::PhaseCount(internal::Access::ShapeOf(problem)) > 1 ? 1 : split);
}

}  // namespace

std::span<const DataType> OperandTypes() {
  static const std::vector<DataType> kOperandTypes = [] {
    std::vector<DataType> types;
    for (const internal::TypeInfo& info : internal::kTypes) {
      if (info.is_operand) types.push_back(info.type);
    }
    return types;
  }();
  return kOperandTypes;
}

Convolution RandomConvolution(Random& random, std::span<const DataType> types) {
  // Drawn once, or the kinds that are often too large would become rare.
  const Convolution kind = RandomKind(random, types);
  const int64_t rank = random.OneOf({1, 2, 2, 3});
  while (true) {
    Convolution c = RandomShape(random, kind, rank);
    const absl::StatusOr<Problem> packed = Problem::Create(c);
    if (!packed.ok() || packed->y().size() == 0 ||
        reference::FlopCount(c, *packed) > 6e6 ||
        packed->x().size() + packed->y().size() > 200'000) {
      continue;
    }
    const bool mixes = random.OneIn(2);
    const auto common = static_cast<Packed>(random.Between(0, 1));
    const auto layout = [&](const Tensor& tensor) -> Layout {
      if (!mixes) return common;
      if (random.OneIn(2)) return RandomStrides(random, tensor);
      return static_cast<Packed>(random.Between(0, 1));
    };
    c.x_layout = layout(packed->x());
    c.w_layout = layout(packed->w());
    c.y_layout = layout(packed->y());
    return c;
  }
}

Convolution Unusual(Random& random, const Convolution& convolution) {
  const double most_flops =
      2 * reference::FlopCount(convolution,
                               Problem::Create(convolution).value()) +
      1e5;
  // In the order of reference::kRoles.
  constexpr std::array kLayouts = {
      &Convolution::x_layout, &Convolution::w_layout, &Convolution::y_layout};
  constexpr std::array kTensors = {&Problem::x, &Problem::w, &Problem::y};
  constexpr std::array kWrittenBy = {Direction::kBackwardData,
                                     Direction::kBackwardWeights,
                                     Direction::kForward};
  while (true) {
    Convolution c = WithUnusualSizes(random, convolution);
    // The given strides may not suit the new sizes.
    for (const auto layout : kLayouts) {
      if (std::holds_alternative<Dims>(c.*layout)) {
        c.*layout = Packed::kChannelsFirst;
      }
    }
    const absl::StatusOr<Problem> packed = Problem::Create(c);
    if (!packed.ok() || reference::FlopCount(c, *packed) > most_flops ||
        packed->x().size() + packed->y().size() > 300'000) {
      continue;
    }
    for (size_t i = 0; i < kLayouts.size(); ++i) {
      const Tensor& tensor = ((*packed).*kTensors[i])();
      if (c.direction != kWrittenBy[i] && random.OneIn(2)) {
        c.*kLayouts[i] = OverlappingStrides(random, tensor);
      } else if (std::holds_alternative<Dims>(convolution.*kLayouts[i])) {
        c.*kLayouts[i] = RandomStrides(random, tensor);
      }
    }
    return c;
  }
}

std::string RandomOrderFields(Random& random, const Problem& problem,
                              const Target& target) {
  const internal::Shape& shape = internal::Access::ShapeOf(problem);
  const bool has_k =
      shape.direction == Direction::kBackwardWeights && random.OneIn(3);
  const bool folds = internal::PhaseCount(shape) > 1 &&
                     internal::CanFoldPhases(shape) && !random.OneIn(4);
  const bool skips = !has_k && random.OneIn(3);
  const std::optional<cpu::OperandFormat> format =
      cpu::DotProductFormatFor(shape.type);
  const bool has_dot_product =
      !random.OneIn(3) && !has_k && format.has_value() &&
      internal::Access::InstructionSetOf(target).Has(*format);
  return absl::StrFormat(
      "across_k=%d,fold_phases=%d,skip_padding=%d,dot_product=%d", has_k, folds,
      skips, has_dot_product);
}

std::string RandomConfig(Random& random, const Problem& problem,
                         const Target& target) {
  return RandomConfigWith(random, problem, target,
                          RandomOrderFields(random, problem, target));
}

std::string RandomConfigWith(Random& random, const Problem& problem,
                             const Target& target, const std::string& order) {
  const auto is_set = [&](const char* field) {
    return absl::StrContains(order, absl::StrCat(field, "=1"));
  };
  const bool has_groups = internal::Access::ShapeOf(problem).groups > 1 &&
                          !is_set("across_k") && !is_set("dot_product") &&
                          random.OneIn(2);
  const bool has_zero_point =
      internal::Access::ShapeOf(problem).signed_zero_point() != 0;
  const bool has_rows =
      !has_groups && !is_set("across_k") && !is_set("skip_padding") &&
      !(is_set("dot_product") && has_zero_point) && random.OneIn(2);
  const std::string blocks = RandomBlocks(random, problem, target, {1, 0, 1},
                                          {has_rows ? 16384 : 384, 384, 768});
  return absl::StrFormat("%s,across_groups=%d,across_rows=%d,%s", blocks,
                         has_groups, has_rows, order);
}

std::string RandomWinogradConfig(Random& random, const Problem& problem,
                                 const Target& target) {
  const std::string blocks =
      RandomBlocks(random, problem, target, {16, 0, 16}, {96, 192, 128});
  const int64_t high = random.OneOf({1, 4, 6, 6});
  const int64_t wide = random.OneOf({1, 4, 6, 6});
  return absl::StrFormat("%s,points_h=%d,points_w=%d", blocks, high, wide);
}

std::string RandomGpuConfig(Random& random, const Convolution& convolution,
                            bool with_large) {
  std::vector<gpu::IgemmShape> shapes;
  for (const gpu::Kernel& kernel : gpu::KernelsOf(convolution.type)) {
    if (kernel.kind == gpu::Kernel::Kind::kIgemm &&
        (with_large || !kernel.shape.IsLarge())) {
      shapes.push_back(kernel.shape);
    }
  }
  const gpu::IgemmShape& shape =
      shapes[random.Between(1, std::ssize(shapes)) - 1];
  const int64_t split = random.OneOf({1, 1, 1, 2, 3});
  const bool wide_a = !random.OneIn(6);
  const bool wide_b = !random.OneIn(6);
  return absl::StrFormat(
      "tile_rows=%d,tile_columns=%d,split=%d,wide_a=%d,wide_b=%d", shape.rows,
      shape.columns, split, wide_a, wide_b);
}

reference::FusionOptions RandomFusion(Random& random,
                                      const Convolution& convolution,
                                      Activation activation) {
  const auto tenths = [&](int64_t min, int64_t max) {
    return static_cast<float>(random.Between(min, max)) / 10;
  };
  return {.parameters = {.scale = random.OneIn(3) ? 1 : tenths(-15, 15),
                         .residual_scale = tenths(-15, 15),
                         .activation = activation,
                         .a = tenths(1, 9),
                         .b = tenths(10, 20),
                         .g = tenths(5, 20)},
          .residual = static_cast<reference::FusionOptions::Residual>(
              random.Between(0, 2)),
          .has_bias =
              convolution.direction == Direction::kForward && !random.OneIn(3)};
}

std::optional<reference::FusionOptions> Quantize(Random& random,
                                                 Convolution& convolution) {
  using enum DataType;
  constexpr DataType kOutputs[] = {kInt8, kInt8, kUint8, kUint8,
                                   kFp32, kFp16, kBf16,  kInt32};
  const auto any_value = [&](DataType type) {
    const int64_t above_least =
        random.OneIn(2) ? random.OneOf({0, 128, 255}) : random.Between(0, 255);
    return static_cast<int32_t>(internal::LeastOf(type) + above_least);
  };
  auto& [x_type, x_zero_point, y_type] = convolution.quantization;
  x_type = random.OneIn(2) ? kInt8 : kUint8;
  x_zero_point = any_value(x_type);
  y_type = kOutputs[random.Between(0, 7)];
  if (y_type == kInt32) return std::nullopt;

  const auto activation = static_cast<Activation>(
      random.OneIn(2) ? random.OneOf({0, 3})
                      : random.Between(0, kernels::kActivationCount - 1));
  reference::FusionOptions fusion =
      RandomFusion(random, convolution, activation);
  fusion.residual = reference::FusionOptions::Residual::kNone;
  fusion.has_channel_scales = !random.OneIn(3);
  fusion.parameters.scale /= 30000;
  if (!internal::IsFloat(y_type)) {
    fusion.parameters.output_scale = static_cast<float>(random.Between(10, 40));
    fusion.parameters.output_zero_point = any_value(y_type);
  }
  return fusion;
}

std::string ToString(const Convolution& c) {
  const auto join = [](const Dims& values) {
    return absl::StrJoin(values, "x");
  };
  return absl::StrFormat(
      "%s%s %s, batch %d, channels %d to %d in %d groups, input %s, filter %s, "
      "stride %s, dilation %s, pad %s and %s, output_pad %s, layouts %s %s "
      "%s%s",
      c.transposed ? "transposed " : "", internal::Name(c.type),
      internal::Name(c.direction), c.batch, c.in_channels, c.out_channels,
      c.groups, join(c.input), join(c.filter), join(c.stride), join(c.dilation),
      join(c.pad), join(c.pad_end), join(c.output_pad), ToString(c.x_layout),
      ToString(c.w_layout), ToString(c.y_layout),
      c.quantization == Quantization()
          ? ""
          : absl::StrFormat(", from %s less %d to %s",
                            internal::Name(c.quantization.x_type),
                            c.quantization.x_zero_point,
                            internal::Name(c.quantization.y_type)));
}

}  // namespace kiln::test
