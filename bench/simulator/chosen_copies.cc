// A copy runs before the GEMM that reads it. So this goes through the launches
// beforehand, with made-up addresses. For each GEMM it marks the chunks of the
// workspace that the chosen tiles can read, and then looks for the workgroups
// of the latest copies that write a marked chunk.

#include "bench/simulator/chosen_copies.h"

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <set>
#include <vector>

#include "absl/status/status.h"
#include "bench/simulator/chosen_workgroups.h"
#include "bench/simulator/simulator.h"
#include "kernels/gpu/family.h"
#include "kernels/gpu/igemm/arguments.h"
#include "kernels/gpu/indexing.h"
#include "kernels/gpu/kernels.h"
#include "kernels/gpu/repack/arguments.h"
#include "kiln/plan.h"
#include "lib/core/access.h"
#include "lib/gpu/gpu_solver.h"

namespace kiln::simulator {
namespace {

// The workspace is at 0, and the inputs are far above it.
constexpr uint64_t kA = uint64_t{1} << 62;
constexpr uint64_t kB = uint64_t{1} << 63;

// A set of the workspace's chunks.
class Marks {
 public:
  explicit Marks(size_t bytes) : chunks_(bytes / gpu::kChunkBytes + 1) {}

  // What lies outside the workspace is padding, and is ignored.
  void Add(int64_t first, int64_t bytes) {
    for (int64_t i = Begin(first); i < End(first + bytes); ++i) {
      chunks_[i] = true;
    }
  }

  bool HasAny(int64_t first, int64_t bytes) const {
    for (int64_t i = Begin(first); i < End(first + bytes); ++i) {
      if (chunks_[i]) return true;
    }
    return false;
  }

 private:
  static int64_t Begin(int64_t byte) {
    return std::max<int64_t>(byte, 0) / gpu::kChunkBytes;
  }
  int64_t End(int64_t byte) const {
    return std::min<int64_t>((byte + gpu::kChunkBytes - 1) / gpu::kChunkBytes,
                             std::ssize(chunks_));
  }

  std::vector<bool> chunks_;
};

// Marks all of K for `count` rows or columns, from `first` on.
template <typename Outer>
void MarkLines(const gpu::Job& job, const gpu::Input& input, const Outer& outer,
               int32_t group, int32_t first, int count, int size,
               Marks& marks) {
  const gpu::Placement& placement = input.placement;
  if (placement.address >= kA) return;
  const int own = job.k.spatial_first != 0 ? gpu::kDims - 1 : 0;
  for (int32_t number = 0; number < job.segments.count; ++number) {
    const gpu::Segment segment(job.segments, job.k, number);
    const uint64_t origin = placement.address + placement.origin +
                            group * placement.group_step +
                            segment.Offset(input.segment_steps);
    gpu::DimValues taps = segment.sizes;
    taps[own] = 1;
    for (int32_t tap = 0; tap < taps[0] * taps[1] * taps[2] * taps[3]; ++tap) {
      const gpu::DimValues k = {tap / taps[3] / taps[2] / taps[1],
                                tap / taps[3] / taps[2] % taps[1],
                                tap / taps[3] % taps[2], tap % taps[3]};
      for (int i = 0; i < count; ++i) {
        const gpu::Place line = outer[first + i];
        if (!line.exists) continue;
        const auto offset =
            static_cast<int32_t>(gpu::Dot(line.dims, input.outer.offset) +
                                 gpu::Dot(k, input.k.offset));
        marks.Add(static_cast<int64_t>(origin + offset),
                  int64_t{segment.sizes[own]} * size);
      }
    }
  }
}

struct CopyLaunch {
  // Adds the workgroups that write a marked chunk.
  void Choose(const Marks& marks, int size) {
    const gpu::RepackArguments& a = arguments;
    const int lines =
        (gpu::kRepackThreads >> a.k_bits) * gpu::kChunkBytes / size;
    for (uint32_t x = 0; x < grid[0]; ++x) {
      for (uint32_t z = 0; z < grid[2]; ++z) {
        for (int i = 0; i < lines && !chosen.contains({x, 0, z}); ++i) {
          const gpu::Place line = a.lines[static_cast<int32_t>(x) * lines + i];
          const uint64_t to = a.to + gpu::Dot(line.dims, a.to_steps) +
                              uint64_t{z} * a.to_position_step;
          if (line.exists && marks.HasAny(static_cast<int64_t>(to),
                                          int64_t{a.length} * size)) {
            Add(x, z);
          }
        }
      }
    }
  }

  void Add(uint32_t x, uint32_t z) {
    for (uint32_t y = 0; y < grid[1]; ++y) chosen.insert({x, y, z});
  }

  bool IsOfB() const { return arguments.from >= kB; }

  gpu::RepackArguments arguments;
  Grid grid;
  std::set<Grid> chosen = {};
  bool was_read = false;
};

}  // namespace

std::deque<std::vector<Grid>> ChooseCopies(const Plan& plan,
                                           const std::set<int64_t>& bytes) {
  const gpu::Family family = internal::Access::GpuOf(plan.target()).family;
  std::deque<CopyLaunch> copies;
  std::vector<CopyLaunch*> latest;  // Those whose slab is in the workspace.
  const auto visit = [&](const internal::Launch& launch) {
    const gpu::Kernel& kernel = *launch.kernel;
    if (kernel.kind == gpu::Kernel::Kind::kRepack) {
      CopyLaunch& copy = copies.emplace_back(CopyLaunch{
          *static_cast<const gpu::RepackArguments*>(launch.arguments),
          launch.grid});
      copy.Add(0, 0);
      copy.Add(launch.grid[0] - 1, launch.grid[2] - 1);
      std::erase_if(latest, [&](const CopyLaunch* old) {
        return old->was_read && old->IsOfB() == copy.IsOfB();
      });
      latest.push_back(&copy);
      return absl::OkStatus();
    }
    // A plan that repacks does so first.
    if (copies.empty()) return absl::CancelledError();
    if (kernel.kind != gpu::Kernel::Kind::kIgemm) return absl::OkStatus();

    auto arguments = *static_cast<const gpu::IgemmArguments*>(launch.arguments);
    const int size = gpu::SizeOf(kernel.type());
    const int rows = kernel.shape.rows;
    const int columns = kernel.shape.columns;
    Marks marks(plan.workspace_size());
    for (const auto [x, y, z] : ChooseWorkgroups(
             {family, kernel.name, launch.grid, &arguments}, bytes)) {
      const gpu::Job& job = arguments.jobs[z];
      if (y > 0 || static_cast<int32_t>(x) >= job.tiles) continue;
      const auto [group, row, column] =
          job.CornerOf(family, static_cast<int32_t>(x), rows, columns);
      MarkLines(job, job.a, job.rows, group, row, rows, size, marks);
      MarkLines(job, job.b, job.columns, group, column, columns, size, marks);
    }
    for (CopyLaunch* copy : latest) {
      copy->Choose(marks, size);
      copy->was_read = true;
    }
    return absl::OkStatus();
  };
  internal::ForEachLaunch(plan,
                          {std::bit_cast<const void*>(kA),
                           std::bit_cast<const void*>(kB), nullptr, nullptr},
                          visit)
      .IgnoreError();

  std::deque<std::vector<Grid>> chosen;
  for (const CopyLaunch& copy : copies) {
    chosen.emplace_back(copy.chosen.begin(), copy.chosen.end());
  }
  return chosen;
}

}  // namespace kiln::simulator
