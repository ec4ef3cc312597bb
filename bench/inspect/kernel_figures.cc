#include "bench/inspect/kernel_figures.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "bench/inspect/code_object_reader.h"
#include "bench/inspect/main_loop.h"
#include "bench/reference/operands.h"
#include "bench/simulator/simulate.h"
#include "bench/simulator/simulator.h"
#include "kernels/gpu/architecture.h"
#include "kernels/gpu/direct/arguments.h"
#include "kernels/gpu/family.h"
#include "kernels/gpu/igemm/shape.h"
#include "kernels/gpu/kernels.h"
#include "kiln/kiln.h"
#include "lib/core/access.h"
#include "lib/gpu/cost_model.h"
#include "lib/gpu/gpu_solver.h"

namespace kiln::bench {
namespace {

using internal::Access;
using Kind = gpu::Kernel::Kind;

// A mnemonic has the bits of one access, as in ds_read_b128 or ds_load_u16.
// Some, such as ds_write2_b32 and ds_store_2addr_b32, make two.
int LdsBytesOf(std::string_view mnemonic) {
  const bool is_double = absl::StrContains(mnemonic, "read2") ||
                         absl::StrContains(mnemonic, "write2") ||
                         absl::StrContains(mnemonic, "2addr");
  for (const int bits : {128, 96, 64, 32, 16, 8}) {
    if (absl::StrContains(mnemonic, absl::StrCat("_b", bits)) ||
        absl::StrContains(mnemonic, absl::StrCat("_u", bits))) {
      return bits / 8 * (is_double ? 2 : 1);
    }
  }
  return 0;
}

void Add(std::span<const Instruction> instructions, double weight,
         KernelFigures& figures) {
  for (const Instruction& instruction : instructions) {
    if (instruction.is_paired) continue;
    const std::string_view name = instruction.mnemonic;
    (IsMultiply(instruction)       ? figures.multiplies
     : name.starts_with("v_")      ? figures.vector
     : name.starts_with("ds_")     ? figures.lds
     : name.starts_with("buffer_") ? figures.memory
                                   : figures.scalar) += weight;
    if (instruction.loads_into_lds) {
      figures.lds_traffic += weight * gpu::kChunkBytes;
    }
    if (name.starts_with("ds_")) {
      figures.lds_traffic += weight * LdsBytesOf(name);
    }
  }
}

void CountInstructions(gpu::Family family, const MainLoop& loop,
                       const internal::GpuSolver::Loop& model,
                       KernelFigures& figures) {
  const auto channel_loop = static_cast<double>(model.channel_loop);
  Add(loop.step, 1, figures);
  Add(loop.channel_loop, 1 / channel_loop, figures);
  if (figures.kernel->kind != Kind::kIgemm) return;
  const gpu::IgemmShape& shape = figures.kernel->shape;
  const auto wide_lines = [](const gpu::InputShape& input) {
    return input.MovesChunks() ? input.tile.lines : 0.0;
  };
  const double a = wide_lines(shape.A(family));
  const double b = wide_lines(shape.B(family));
  Add(loop.shifts,
      ((model.shifts_a ? a : 0) + (model.shifts_b ? b : 0)) /
          std::max(a + b, 1.0),
      figures);
  const double steps = shape.TableSteps(family);
  Add(loop.table, 1 / std::max(steps, channel_loop), figures);
}

// The multiply-adds of a lane's step: those it makes, and the direct sum's.
std::pair<double, double> LaneProducts(gpu::Family family,
                                       const gpu::Kernel& kernel) {
  const double threads = kernel.NeedsOn(family).threads;
  if (kernel.kind == Kind::kWinograd) {
    const gpu::WinogradShape& shape = kernel.winograd;
    const double each = shape.Side(family) * shape.Side(family) *
                        shape.StepChannels(family) / threads;
    // A 3x3 filter is one piece of F(2,3), or four of F(3,2).
    return {gpu::kPoints * each, shape.outputs * shape.outputs * 9 * each /
                                     (shape.taps() == 3 ? 1 : 4)};
  }
  const double products =
      kernel.kind == Kind::kDirect
          ? gpu::kMaxThreadRows * gpu::ChunkElements(kernel.type())
          : kernel.shape.rows * kernel.shape.columns *
                kernel.shape.StepElements(family) / threads;
  return {products, products};
}

}  // namespace

absl::StatusOr<KernelFigures> FiguresOf(
    const Plan& plan, const std::map<std::string, CompiledKernel>& compiled) {
  KernelFigures figures;
  internal::ForEachLaunch(plan, {}, [&](const internal::Launch& launch) {
    figures.kernel = launch.kernel;
    return absl::CancelledError();
  }).IgnoreError();
  const gpu::Kernel& kernel = *figures.kernel;
  const internal::Choice& choice = Access::ChoiceOf(plan);
  const bool fp16_as_bf16 = choice.fp16_as_bf16 && kernel.kind == Kind::kIgemm;
  const auto found = compiled.find(kernel.name);
  const MainLoop loop = found == compiled.end()
                            ? MainLoop()
                            : FindMainLoop(Access::GpuOf(plan.target()).family,
                                           kernel, found->second, fp16_as_bf16);
  if (loop.step.empty()) {
    return absl::NotFoundError(
        absl::StrCat("the code object has no main loop of ", kernel.name));
  }
  const gpu::Architecture& architecture = Access::GpuOf(plan.target());
  const gpu::Family family = architecture.family;
  figures.registers = found->second.metadata.at("vgpr_count");
  figures.lds_bytes = found->second.metadata.at("group_segment_fixed_size");
  figures.occupancy =
      internal::Occupancy(architecture, kernel, figures.registers);

  const internal::GpuSolver::Loop model =
      static_cast<const internal::GpuSolver*>(choice.solver)
          ->MainLoop(internal::RequestOf(plan), choice.config);
  CountInstructions(family, loop, model, figures);
  figures.modelled_registers = model.registers;

  const bool is_direct = kernel.kind == Kind::kDirect;
  const DataType multiplied = kernel.kind == Kind::kWinograd
                                  ? kernel.winograd.multiplied()
                                  : kernel.type();
  const auto [products, direct_products] = LaneProducts(family, kernel);
  figures.direct_products = direct_products;
  const bool has_matrix =
      !is_direct && gpu::MatrixOperandBytes(family, multiplied) > 0;
  figures.multiply_cycles =
      has_matrix
          ? products * gpu::WaveSize(family) *
                static_cast<double>(internal::Simds(family)) /
                static_cast<double>(internal::MultiplyAdds(family, multiplied))
          : figures.multiplies;

  // The direct kernel's modelled step is a whole round.
  internal::StepWork work = model.step;
  if (!is_direct) {
    const double waves = static_cast<double>(kernel.NeedsOn(family).threads) /
                         internal::kVectorLanes;
    figures.modelled_others = static_cast<double>(work.vector) / waves;
    figures.modelled_lds_traffic =
        static_cast<double>(work.lds *
                            internal::LdsBytesPerClock(family, kernel.shape)) /
        kernel.NeedsOn(family).threads;
    work.vector = std::llround(figures.others() * waves);
  }
  const double sustained = is_direct
                               ? 1
                               : static_cast<double>(internal::SustainedPercent(
                                     family, multiplied)) /
                                     100;
  figures.peak_share = sustained * static_cast<double>(work.multiply) /
                       static_cast<double>(work.Clocks(
                           family, is_direct ? DataType::kFp32 : multiplied));
  return figures;
}

absl::StatusOr<SimulatedFigures> SimulateFirstWorkgroup(const Plan& plan) {
  const auto operands = reference::Operands::Create(plan, {.sparse = true});
  if (!operands.ok()) return operands.status();
  bool is_first = true;
  simulator::Simulator machine({.choose =
                                    [&](const simulator::PendingLaunch&) {
                                      return std::vector<simulator::Grid>(
                                          std::exchange(is_first, false) ? 1
                                                                         : 0);
                                    },
                                .counts_conflicts = true});
  simulator::MapOperands(machine, *operands);
  absl::Status status = simulator::RunMapped(machine, plan, *operands);
  if (!status.ok()) return status;
  return SimulatedFigures{machine.counters().bytes(),
                          machine.counters().lds_conflict_clocks};
}

Convolution ReportedLayer(Kind kind) {
  return {.in_channels = 256,
          .out_channels = 256,
          .groups = kind == Kind::kDirect ? 256 : 1,
          .input = {32, 32},
          .filter = {3, 3},
          .pad = {1}};
}

absl::StatusOr<Plan> PlanLargestTile(const Target& target, Direction direction,
                                     Packed layout) {
  Convolution layer = ReportedLayer(Kind::kIgemm);
  layer.type = DataType::kFp16;
  layer.direction = direction;
  layer.x_layout = layer.w_layout = layer.y_layout = layout;
  return Plan::Create(
      layer, target,
      {.solver = "gpu_igemm",
       .config = "tile_rows=128,tile_columns=256,split=1,wide_a=1,wide_b=1"});
}

}  // namespace kiln::bench
