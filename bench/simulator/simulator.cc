#include "bench/simulator/simulator.h"

#include <cstddef>
#include <cstdint>
#include <mutex>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/strings/str_format.h"
#include "bench/reference/guarded_buffer.h"
#include "bench/simulator/findings.h"
#include "bench/simulator/lane.h"
#include "bench/simulator/memory.h"
#include "bench/simulator/workgroup.h"
#include "kernels/gpu/family.h"

namespace kiln::simulator {
namespace {

std::mutex mutex;

// Says what is wrong with a launch, if anything is.
std::string_view JudgeLaunch(gpu::Family family, const Program& program,
                             const Grid& grid, unsigned threads, size_t bytes) {
  if (std::cmp_not_equal(threads, program.threads) || threads > 1024 ||
      threads % gpu::WaveSize(family) != 0) {
    return "the workgroup's size is wrong";
  }
  if (bytes != program.argument_bytes || bytes > 4096) {
    return "the arguments' size is wrong";
  }
  if (grid[0] == 0 || grid[1] == 0 || grid[2] == 0 ||
      uint64_t{grid[0]} * threads >= uint64_t{1} << 32 || grid[1] > 65535 ||
      grid[2] > 65535) {
    return "the grid is outside HIP's limits";
  }
  return {};
}

}  // namespace

Region& Simulator::Map(Region::Description description) {
  return memory_.emplace_back(std::move(description));
}

std::byte* Simulator::AllocateWorkspace(size_t bytes) {
  const std::scoped_lock lock(mutex);
  const reference::GuardedBuffer& buffer = allocated_.emplace_back(
      reference::GuardedBuffer::Create(bytes, reference::Guard::kAfter, true)
          .value());
  Map({"the workspace", buffer.bytes(), Region::Use::kWorkspace});
  return buffer.data();
}

bool Simulator::Launch(gpu::Family family, const Program& program,
                       const Grid& grid, unsigned threads,
                       std::span<const std::byte> arguments) {
  const std::scoped_lock lock(mutex);
  if (fault_.has_value()) return false;
  const std::string_view wrong =
      JudgeLaunch(family, program, grid, threads, arguments.size());
  if (!wrong.empty()) {
    fault_ = {FaultKind::kLaunch,
              absl::StrFormat("%s: %s", program.name, wrong)};
    return false;
  }
  ++counters_.launches[program.name];
  const auto first = static_cast<uint32_t>(counters_.workgroups + 1);
  std::vector<std::byte> copy(arguments.begin(), arguments.end());
  const auto run = [&](const Grid& index) {
    if (fault_.has_value()) return;
    const auto number = static_cast<uint32_t>(++counters_.workgroups);
    fault_ = RunWorkgroup({family,
                           program,
                           copy.data(),
                           index,
                           {number, first},
                           options_.counts_conflicts && number == first,
                           memory_,
                           counters_});
    if (!fault_.has_value()) return;
    fault_->text =
        absl::StrFormat("%s, workgroup (%d, %d, %d), %s", program.name,
                        index[0], index[1], index[2], fault_->text);
  };
  if (options_.choose) {
    for (const Grid& index :
         options_.choose({family, program.name, grid, copy.data()})) {
      run(index);
    }
  } else {
    for (uint32_t z = 0; z < grid[2]; ++z) {
      for (uint32_t y = 0; y < grid[1]; ++y) {
        for (uint32_t x = 0; x < grid[0]; ++x) run({x, y, z});
      }
    }
  }
  return !fault_.has_value();
}

}  // namespace kiln::simulator
