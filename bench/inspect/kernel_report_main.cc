// Reports on each convolution kernel of each code object in this build.
// Arguments are filters: only rows whose target or name holds each are shown.

#include <algorithm>
#include <iostream>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "bench/inspect/built_objects.h"
#include "bench/inspect/kernel_figures.h"
#include "bench/reference/kernel_problem.h"
#include "kernels/gpu/family.h"
#include "kernels/gpu/kernels.h"
#include "kiln/internal/type_table.h"
#include "kiln/kiln.h"
#include "lib/core/enums.h"

namespace kiln::bench {
namespace {

constexpr std::string_view kLegend =
    R"(On a 3x3 layer of 256 channels. Nothing here is measured.
From the code object: registers, LDS bytes, waves on a SIMD, and a wave's
  instructions in a step: multiplies, other vector, LDS, memory, scalar and waits.
Simulated, for one workgroup: KiB moved, and clocks lost to bank conflicts.
Modelled: the cost model's count of the last four kinds; the multiplies' share of
  the cycles if every other instruction takes one; those cycles for each product
  of the direct sum in a lane; and the multiplies' share of peak.

)";

class Report {
 public:
  explicit Report(std::span<char*> filters)
      : filters_(filters.begin(), filters.end()) {}

  absl::Status Add(const BuiltObject& object) {
    object_ = &object;
    absl::Status status;
    for (const gpu::Kernel& kernel : gpu::KernelsOf(object.type)) {
      if (!kernel.HasMainLoop()) continue;
      Convolution layer = ReportedLayer(kernel.kind);
      status.Update(AddRow(kernel.name, reference::PlanForKernel(
                                            kernel, object.target, 1, layer)));
    }
    if (object.type != DataType::kFp16) return status;
    for (const Direction direction :
         {Direction::kForward, Direction::kBackwardData,
          Direction::kBackwardWeights}) {
      for (const Packed layout :
           {Packed::kChannelsLast, Packed::kChannelsFirst}) {
        status.Update(AddRow(
            absl::StrCat("largest fp16, ", internal::Name(direction),
                         layout == Packed::kChannelsLast ? ", NHWC" : ", NCHW"),
            PlanLargestTile(object.target, direction, layout)));
      }
    }
    return status;
  }

  int rows() const { return rows_; }

 private:
  absl::Status AddRow(std::string_view name, const absl::StatusOr<Plan>& plan) {
    const std::string label =
        absl::StrFormat("%-8s %s", object_->compiled_for, name);
    if (!std::ranges::all_of(filters_, [&](std::string_view filter) {
          return absl::StrContains(label, filter);
        })) {
      return absl::OkStatus();
    }
    if (!plan.ok()) return plan.status();
    const auto compiled = object_->Read();
    if (!compiled.ok()) return compiled.status();
    const absl::StatusOr<KernelFigures> f = FiguresOf(*plan, **compiled);
    if (!f.ok()) return f.status();
    const absl::StatusOr<SimulatedFigures> simulated =
        SimulateFirstWorkgroup(*plan);
    if (!simulated.ok()) return simulated.status();
    if (rows_++ == 0) {
      std::cout << kLegend << absl::StrFormat("%-47s", "")
                << "regs   LDS waves |  mul  vec  lds  mem scal |   KiB confl "
                   "| model share cycles  peak\n";
    }
    std::cout << absl::StrFormat(
                     "%-47s%4d %5d %5d | %4.0f %4.0f %4.0f %4.0f %4.0f | %5d "
                     "%5d | %5.0f %4.0f%% %6.3f %4.0f%%",
                     label, f->registers, f->lds_bytes, f->occupancy,
                     f->multiplies, f->vector, f->lds, f->memory, f->scalar,
                     simulated->bytes >> 10, simulated->lds_conflicts,
                     f->modelled_others, 100 * f->matrix_share(),
                     f->cycles() / f->direct_products, 100 * f->peak_share)
              << "\n"
              << std::flush;
    return absl::OkStatus();
  }

  const std::vector<std::string_view> filters_;
  const BuiltObject* object_ = nullptr;
  int rows_ = 0;
};

}  // namespace
}  // namespace kiln::bench

int main(int argc, char** argv) {
  kiln::bench::Report report(std::span(argv, argc).subspan(1));
  absl::Status status;
  for (const auto& object : kiln::bench::BuiltObjects()) {
    status.Update(report.Add(object));
  }
  if (!status.ok()) {
    std::cerr << "error: " << status.message() << "\n";
    return 1;
  }
  if (report.rows() > 0) return 0;
  std::cerr << "error: no row holds all of the arguments; try gfx1100 fp16\n";
  return 2;
}
