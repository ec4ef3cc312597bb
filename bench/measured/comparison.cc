#include "bench/measured/comparison.h"

#include <algorithm>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "bench/measured/find_db.h"
#include "bench/problems/command.h"
#include "bench/problems/file_problem.h"
#include "bench/problems/flop_count.h"
#include "kernels/correlation.h"
#include "kernels/gpu/architecture.h"
#include "kiln/internal/shape.h"
#include "kiln/internal/type_table.h"
#include "kiln/kiln.h"
#include "lib/core/access.h"
#include "lib/core/enums.h"
#include "lib/core/lowering.h"
#include "lib/dispatch/solver.h"
#include "lib/gpu/cost_model.h"

namespace kiln::bench {
namespace {

using internal::Access;
using internal::Name;

// The first of these that fits. Each kind has its own reason to be slow.
std::string_view KindOf(const Convolution& c, const internal::Shape& shape) {
  const auto all_are = [](const Dims& dims, int64_t value) {
    return std::ranges::count(dims, value) == std::ssize(dims);
  };
  if (c.groups > 1) return c.groups == c.in_channels ? "depthwise" : "grouped";
  if (internal::GroupColumns(shape) <= 4) return "N of 4 or less";
  if (std::min(c.in_channels, c.out_channels) <= 4) return "few channels";
  if (!all_are(c.stride, 1)) return "strided";
  if (all_are(c.filter, 1)) return "1x1";
  const auto [depth, height, width] = shape.filter;
  return height == 3 && width == 3 ? "3x3" : "other filters";
}

// Two for each multiply-add of the lowered problem. In backward data that can
// be fewer than the formula gives, since no tap is applied to dx's padding.
double FlopsOf(const internal::Shape& shape) {
  const internal::Lowering lowering(shape, /*across_groups=*/false);
  double flops = 0;
  for (int64_t phase = 0; phase < internal::PhaseCount(shape); ++phase) {
    const kernels::Correlation c = lowering.Lower(0, phase).correlation;
    flops += 2.0 *
             static_cast<double>(shape.groups * kernels::Volume(c.rows) *
                                 c.columns) *
             static_cast<double>(kernels::Volume(c.k));
  }
  return flops;
}

double RooflineMicroseconds(const Comparison& comparison, const Target& target,
                            DataType type) {
  const gpu::Architecture& gpu = Access::GpuOf(target);
  const double flops_per_microsecond =
      2.0 * static_cast<double>(internal::MultiplyAdds(gpu.family, type)) *
      target.compute_units() * gpu.megahertz;
  return std::max(comparison.flops / flops_per_microsecond,
                  comparison.bytes / (1e3 * gpu.gigabytes_per_second));
}

}  // namespace

absl::StatusOr<Comparison> Compare(const Measurement& measured,
                                   std::span<const std::string> flags) {
  const absl::StatusOr<Command> command =
      FileProblem{.text = measured.command}.Parse(flags);
  if (!command.ok()) return command.status();
  const auto& [target, policy] = command->settings;
  const Convolution& convolution = command->convolutions.front();
  const absl::StatusOr<Plan> plan = Plan::Create(convolution, target, policy);
  if (!plan.ok()) return plan.status();

  const internal::Shape& shape = Access::ShapeOf(plan->problem());
  const bool is_channels_last =
      plan->problem().x().strides()[1] == 1 && convolution.in_channels > 1;
  Comparison comparison = {
      .measured = measured,
      .solver = plan->solver(),
      .modelled_ms = static_cast<double>(Access::ChoiceOf(*plan).cost) / 1e6,
      .problem_class =
          absl::StrCat(Name(convolution.type), " ", KindOf(convolution, shape)),
      .pass =
          absl::StrCat(is_channels_last ? "channels-last " : "channels-first ",
                       Name(convolution.direction)),
      .flops =
          std::min(UsefulFlops(convolution, plan->problem()), FlopsOf(shape)),
      .bytes = static_cast<double>(internal::TensorBytes(shape))};
  comparison.is_tiny =
      RooflineMicroseconds(comparison, target, convolution.type) < 1;
  return comparison;
}

}  // namespace kiln::bench
