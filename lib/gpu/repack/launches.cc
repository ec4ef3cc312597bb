#include "lib/gpu/repack/launches.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "absl/status/status.h"
#include "kernels/correlation.h"
#include "kernels/gpu/igemm/arguments.h"
#include "kernels/gpu/indexing.h"
#include "kiln/internal/choice.h"
#include "kiln/internal/type_table.h"
#include "lib/core/arguments.h"
#include "lib/dispatch/solver.h"
#include "lib/gpu/gpu_solver.h"
#include "lib/gpu/igemm/analysis.h"
#include "lib/gpu/igemm/jobs.h"
#include "lib/gpu/igemm/launches.h"
#include "lib/gpu/index_layout.h"
#include "lib/gpu/repack/copy.h"
#include "lib/gpu/repack/repacking.h"

namespace kiln::internal {
namespace {

// The place in the workspace for one input's slab.
class Slot {
 public:
  Slot(const void* data, uint64_t address) : data_(data), address_(address) {}

  // Makes `placement` refer to the copy, having launched it unless the slot
  // holds it already. Jobs that wait in `launcher` go first, as they may read
  // the slab before.
  absl::Status Fill(const Copy& copy, IgemmLauncher& launcher,
                    LaunchVisitor visit, gpu::Placement& placement) {
    placement.address = address_;
    placement.bytes = copy.layout.bytes;
    for (size_t axis = 0; axis < kernels::kAxes; ++axis) {
      placement.origin -= static_cast<uint64_t>(copy.layout.strides[axis]) *
                          copy.begin[axis] * SizeOf(copy.from.type);
    }
    if (begin_ == copy.begin && sizes_ == copy.sizes) return absl::OkStatus();
    begin_ = copy.begin;
    sizes_ = copy.sizes;
    absl::Status status = launcher.Flush();
    return status.ok() ? copy.ForEachLaunch(data_, address_, visit) : status;
  }

 private:
  const void* data_;
  uint64_t address_;
  // Of the copy that it holds.
  kernels::PerAxis begin_ = {};
  kernels::PerAxis sizes_ = {};
};

}  // namespace

absl::Status ForEachRepackedLaunch(const Repacking& repacking,
                                   const Config& config,
                                   const Arguments& arguments,
                                   LaunchVisitor visit) {
  const Request request = repacking.GemmRequest();
  const IgemmAnalysis analysis(request, repacking.slab());
  const MappedIgemm mapped = analysis.Map(config);
  const IgemmMapping& mapping = mapped.mapping;
  const uint64_t workspace = AlignedWorkspace(arguments);
  Slot a(arguments.a, workspace);
  Slot b(arguments.b, workspace + repacking.a_bytes());
  IgemmLauncher launcher(
      request, mapped.kernel, mapping, config[kSplit], arguments,
      workspace + repacking.a_bytes() + repacking.b_bytes(), visit);
  const Fold* const fold = repacking.fold();
  if (fold != nullptr) launcher.set_folded_columns(fold->Columns());

  const auto add = [&](gpu::Job job, const JobBoxes& boxes) {
    absl::Status status;
    if (fold != nullptr) fold->Unfold(boxes, job);
    if (repacking.copies_b() && arguments.b_is_prepared) {
      job.b.placement.bytes = PreparedBytes(repacking);
    } else if (repacking.copies_b()) {
      status = b.Fill(repacking.BCopy(boxes.columns.begin.back(),
                                      boxes.columns.size.back()),
                      launcher, visit, job.b.placement);
    }
    if (status.ok() && repacking.copies_a()) {
      // A later phase may have a row less, and reads the first one's slab.
      const DimOrder& order = mapping.rows.order;
      kernels::PerAxis rows = order.Unpick(mapping.rows.box);
      const kernels::PerAxis first = order.Unpick(boxes.rows.begin, 0);
      for (size_t axis = 0; axis < kernels::kAxes; ++axis) {
        rows[axis] =
            std::min(rows[axis], request.largest.rows[axis] - first[axis]);
      }
      status = a.Fill(repacking.ACopy(first, rows), launcher, visit,
                      job.a.placement);
    }
    return status.ok() ? launcher.Add(job) : status;
  };
  absl::Status status =
      ForEachJob(request.shape, mapping, config[kSplit], arguments, add);
  return status.ok() ? launcher.Flush() : status;
}

int64_t PreparedBytes(const Repacking& repacking) {
  const Request request = repacking.GemmRequest();
  return GemmOperand::B(request.shape).lengths[kRowAxis] *
         repacking.BCopy(0, 1).layout.strides[kRowAxis] *
         SizeOf(request.shape.type);
}

absl::Status ForEachPreparingLaunch(const Repacking& repacking, const void* w,
                                    uint64_t prepared, LaunchVisitor visit) {
  const int64_t columns = repacking.GemmRequest().largest.columns;
  const int64_t slab = std::min(repacking.slab().columns, columns);
  absl::Status status;
  for (int64_t first = 0; status.ok() && first < columns; first += slab) {
    const Copy copy = repacking.BCopy(first, std::min(slab, columns - first));
    status =
        copy.ForEachLaunch(w,
                           prepared + first * copy.layout.strides[kRowAxis] *
                                          SizeOf(copy.from.type),
                           visit);
  }
  return status;
}

}  // namespace kiln::internal
