// The launches of a sweep. kernels/gpu/ops/sweep.h has the terms.

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "absl/status/status.h"
#include "kernels/correlation.h"
#include "kernels/gpu/family.h"
#include "kernels/gpu/indexing.h"
#include "kernels/gpu/kernels.h"
#include "kernels/gpu/ops/arguments.h"
#include "kiln/buffers.h"
#include "kiln/internal/traversal.h"
#include "lib/gpu/gpu_solver.h"
#include "lib/gpu/index_layout.h"
#include "lib/gpu/placement.h"
#include "lib/ops/gpu_boxes.h"
#include "lib/ops/gpu_teams.h"
#include "lib/ops/on_gpu.h"

namespace kiln::internal {
namespace {

using gpu::SweepArguments;
using kernels::DivideRoundingUp;
using kernels::RoundUp;

// With this many boxes of sets, slices need no workgroups of their own.
constexpr int64_t kEnoughWorkgroups = 512;

class SweepLauncher {
 public:
  SweepLauncher(const Sweep& sweep, const Workspace& workspace,
                LaunchVisitor visit)
      : sweep_(sweep), division_(sweep), visit_(visit) {
    const auto address = reinterpret_cast<uintptr_t>(workspace.data);
    const size_t skipped = -address % gpu::kChunkBytes;
    if (workspace.data != nullptr && workspace.size > skipped &&
        Reduces(sweep.formula) && division_.slices > 1 &&
        CountBoxes(sweep.set_lengths, division_.sets.box) < kEnoughWorkgroups) {
      workspace_ = address + skipped;
      boxes_in_workspace_ = static_cast<int64_t>(
          std::min<size_t>((workspace.size - skipped) / division_.box_bytes(),
                           kEnoughWorkgroups));
    }
  }

  absl::Status Run() const {
    if (division_.segments > int64_t{1} << 30) {
      return absl::UnimplementedError(
          "a set has too many elements, or they are too far apart, for a GPU");
    }
    return Run({}, sweep_.set_lengths);
  }

 private:
  // For the sets from `first` on. It halves them until they fit.
  absl::Status Run(PerDimension first, PerDimension lengths) const {
    const PerDim<int64_t>& box = division_.sets.box;
    const int64_t boxes = CountBoxes(lengths, box);
    if (boxes <= (boxes_in_workspace_ > 0 ? boxes_in_workspace_ : kMaxBoxes)) {
      return Launch(ArgumentsFor(first, lengths));
    }
    size_t i = 0;
    while (lengths[i] <= (i == 0 ? 1 : box[i - 1])) ++i;
    const int64_t all = lengths[i];
    lengths[i] = RoundUp(all / 2, i == 0 ? 1 : box[i - 1]);
    if (absl::Status status = Run(first, lengths); !status.ok()) return status;
    first[i] += lengths[i];
    lengths[i] = all - lengths[i];
    return Run(first, lengths);
  }

  absl::Status Launch(SweepArguments arguments) const {
    const auto launch = [&](SweepArguments::Stage stage, bool by_slice) {
      arguments.stage = stage;
      return visit_(
          {&gpu::FindKernel(gpu::kAnyType, gpu::Kernel::Kind::kSweep),
           {static_cast<uint32_t>(arguments.set_boxes.count),
            static_cast<uint32_t>(by_slice ? arguments.slices : 1), 1},
           &arguments});
    };
    if (boxes_in_workspace_ == 0) {
      return launch(SweepArguments::kAll, !Reduces(sweep_.formula));
    }
    absl::Status status = launch(SweepArguments::kReduceSlices, true);
    if (status.ok()) status = launch(SweepArguments::kMergeSlices, false);
    if (!status.ok() || !sweep_.output.exists()) return status;
    return launch(SweepArguments::kMapSlices, true);
  }

  SweepArguments ArgumentsFor(const PerDimension& first,
                              const PerDimension& lengths) const {
    const IndexLayout& sets = division_.sets;
    const IndexLayout& elements = division_.elements;
    const auto narrow = [](int64_t v) { return static_cast<int32_t>(v); };
    const auto describe = [&](const auto& operands, auto& described) {
      for (size_t i = 0; i < operands.size(); ++i) {
        described[i] = DescribeOperand(operands[i], first);
      }
    };
    SweepArguments arguments = {
        .stage = SweepArguments::kAll,
        .formula = sweep_.formula,
        .constants = sweep_.constants,
        .is_across = sweep_.sets_are_fastest ? 1 : 0,
        .team_size = narrow(division_.team_size),
        .set_boxes = CutIntoBoxes(lengths, sets.box),
        .sets = sets.Number(sets.box),
        .segments = CutIntoBoxes(sweep_.lengths, elements.box),
        .elements = elements.Number(elements.box),
        .rounds =
            narrow(DivideRoundingUp(elements.Count(elements.box),
                                    division_.team_size * elements.chunk)),
        .slices = narrow(division_.slices),
        .slice_segments = narrow(division_.slice_segments),
        .workspace = workspace_,
        .inputs = {},
        .output = DescribeOperand(sweep_.output, first),
        .parameters = {},
        .results = {}};
    describe(sweep_.inputs, arguments.inputs);
    describe(sweep_.parameters, arguments.parameters);
    describe(sweep_.results, arguments.results);
    return arguments;
  }

  gpu::SweepOperand DescribeOperand(const Operand& operand,
                                    const PerDimension& first) const {
    const int bytes = BytesOf(operand);
    int64_t box_span = 1;
    const auto steps_of = [&](const PerDimension& strides,
                              const PerDim<int64_t>& box) {
      gpu::IndexSteps steps = {
          {static_cast<uint64_t>(strides[0]) * bytes},
          StepsWithin({.size = box}, InBytes(Widen(Inner(strides)), bytes))};
      for (size_t i = 0; i < gpu::kDims; ++i) {
        steps.box[1 + i] =
            static_cast<uint64_t>(strides[1 + i]) * bytes * box[i];
        box_span += (box[i] - 1) * strides[1 + i];
      }
      return steps;
    };
    const gpu::IndexSteps sets =
        steps_of(operand.set_strides, division_.sets.box);
    const gpu::IndexSteps elements =
        steps_of(operand.strides, division_.elements.box);
    int64_t offset = 0;
    for (size_t i = 0; i < kMaxRank; ++i) {
      offset += first[i] * operand.set_strides[i];
    }
    const int64_t span = Span(sweep_.set_lengths, operand.set_strides) +
                         Span(sweep_.lengths, operand.strides) - 1;
    return {Describe(operand, span, offset, box_span), sets, elements};
  }

  const Sweep& sweep_;
  const Division division_;
  const LaunchVisitor visit_;
  uint64_t workspace_ = 0;
  int64_t boxes_in_workspace_ = 0;  // 0 if it is not to be used.
};

}  // namespace

absl::Status ForEachLaunch(const Sweep& sweep, const Workspace& workspace,
                           LaunchVisitor visit) {
  return SweepLauncher(sweep, workspace, visit).Run();
}

}  // namespace kiln::internal
