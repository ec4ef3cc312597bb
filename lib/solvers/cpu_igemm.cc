// The implicit GEMM on the CPU, which serves every valid problem.
//
// All of its offsets are 64-bit, so its limits come from its scratch alone. Of
// its fields, only block_depth and split affect the order of a sum.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "kernels/correlation.h"
#include "kernels/cpu/box.h"
#include "kernels/cpu/igemm.h"
#include "kernels/cpu/kernel_set.h"
#include "kernels/cpu/slices.h"
#include "kernels/cpu/task_shape.h"
#include "kiln/convolution.h"
#include "kiln/internal/choice.h"
#include "kiln/internal/shape.h"
#include "kiln/plan.h"
#include "lib/arguments.h"
#include "lib/cpu/cpu_solver.h"
#include "lib/cpu/workers.h"
#include "lib/enums.h"
#include "lib/lowering.h"
#include "lib/solver.h"

namespace kiln::internal {
namespace {

using cpu::Cycles;
using kernels::DivideRoundingUp;
using kernels::Volume;

enum Field : uint8_t {
  kTileRows,
  kTileColumns,
  kBlockRows,
  kBlockColumns,
  kBlockDepth,
  kSplit,  // Parts of each sum, which go through the workspace if more than 1.
  kAcrossGroups,  // 1 puts a group in each lane, as depthwise layers need.
};

constexpr std::string_view kFields[] = {
    "tile_rows",   "tile_columns", "block_rows",   "block_columns",
    "block_depth", "split",        "across_groups"};

// The workspace may have any alignment; the slices start at a cache line.
constexpr int64_t kWorkspaceAlignment = 64;
constexpr int64_t kMaxSplit = 64;

const cpu::Tile* FindTile(const cpu::KernelSet& kernels, const Config& config) {
  for (const cpu::Tile& tile : kernels.tiles) {
    if (tile.rows == config[kTileRows] &&
        tile.columns == config[kTileColumns]) {
      return &tile;
    }
  }
  return nullptr;
}

cpu::Blocking BlockingOf(const cpu::KernelSet& kernels, const Config& config) {
  return {FindTile(kernels, config), config[kBlockRows], config[kBlockDepth]};
}

Lowering LoweringOf(const Shape& shape, const Config& config) {
  return {shape, config[kAcrossGroups] == 1};
}

int64_t Saturate(Cycles value) {
  return static_cast<int64_t>(
      std::min<Cycles>(value, std::numeric_limits<int64_t>::max() / 2));
}

constexpr Limit kLimits[] = {
    {"compiled_tiles", "tile_rows x tile_columns must be a tile of the target",
     [](const Request& request, const Config& config) {
       const cpu::Tile* tile = FindTile(KernelsFor(request.target), config);
       return Reading{tile == nullptr ? 0 : 1, 1, 1};
     }},
    {"block_rows", "a patch and its offsets must fit the scratch",
     [](const Request&, const Config& config) {
       return Reading{config[kBlockRows], 1, cpu::kMaxBlockRows};
     }},
    {"block_columns", "the panels must hold a tile and fit the scratch",
     [](const Request&, const Config& config) {
       return Reading{config[kBlockColumns], config[kTileColumns],
                      cpu::kMaxTaskColumns};
     }},
    {"block_depth", "a patch and the panels must fit the scratch",
     [](const Request&, const Config& config) {
       return Reading{config[kBlockDepth], 1, cpu::kMaxBlockDepth};
     }},
    {"split", "more parts than this only add to the final sum's work",
     [](const Request&, const Config& config) {
       return Reading{config[kSplit], 1, kMaxSplit};
     }},
    {"across_groups", "it is 0 or 1, and lanes across groups need two groups",
     [](const Request& request, const Config& config) {
       return Reading{config[kAcrossGroups], 0,
                      request.shape.groups > 1 ? 1 : 0};
     }},
    {"split_phases", "the workspace has room for the slices of one phase",
     [](const Request& request, const Config& config) {
       return Reading{config[kSplit] > 1 ? PhaseCount(request.shape) : 1, 1, 1};
     }},
    {"batch_invariant_split", "a split's workspace would grow with the batch",
     [](const Request& request, const Config& config) {
       return Reading{request.batch_invariant ? config[kSplit] : 1, 1, 1};
     }},
};

// A plan cannot know its thread count, so it is costed for a mix of machines:
// one core, and for one part in kManyCores, that many.
constexpr int64_t kManyCores = 64;

// The tasks that C can be cut into before packing starts to dominate them.
int64_t EfficientTasks(const kernels::Correlation& largest, int64_t copies) {
  constexpr int64_t kRows = 96;
  constexpr int64_t kColumns = 32;
  return copies * DivideRoundingUp(Volume(largest.rows), kRows) *
         DivideRoundingUp(largest.columns, kColumns);
}

// If A's fastest axis has depth, a tile of A is a few long runs, and the bound
// is that B's panels stay within half of a 512 KiB L2. Otherwise each step of
// the sum reads another cache line, and those lines must share L1 with a panel.
int32_t BlockDepth(const kernels::Correlation& correlation) {
  const cpu::AxisOrder order = cpu::MemoryOrder(correlation.a_strides);
  size_t fastest = order[0];
  for (const size_t axis : order) {
    if (correlation.a_strides[axis] != 0) fastest = axis;
  }
  return correlation.depth[fastest] >= correlation.rows[fastest] ? 384 : 144;
}

Cycles SliceWords(const Shape& shape, const Config& config) {
  const Lowering lowering = LoweringOf(shape, config);
  return Cycles{cpu::Slices::WordsOfOne(lowering.LargestPiece())} *
         lowering.parts() * config[kSplit];
}

// One run of a plan.
class Execution {
 public:
  Execution(const cpu::KernelSet& kernels, const Shape& shape,
            const Config& config, const Arguments& arguments, int threads)
      : kernels_(kernels),
        lowering_(LoweringOf(shape, config)),
        arguments_(arguments),
        input_(CpuElementOf(shape.type)),
        output_(CpuElementOf(OutputType(shape.type))),
        blocking_(BlockingOf(kernels, config)),
        phases_(PhaseCount(shape)),
        split_(config[kSplit]),
        largest_(lowering_.LargestPiece()),
        task_shape_(
            cpu::TaskModel(kernels, largest_, blocking_, config[kBlockColumns])
                .Choose(lowering_.parts() * phases_, split_, threads)),
        row_parts_({.size = largest_.rows}, task_shape_.rows),
        column_parts_(DivideRoundingUp(largest_.columns, task_shape_.columns)) {
  }

  void Run(Workers& workers) const {
    workers.ForEach(
        lowering_.parts() * split_ * column_parts_ * row_parts_.count() *
            phases_,
        [this](int64_t number, auto& scratch) { Multiply(number, scratch); });
    if (split_ == 1) return;
    const int64_t chunks = SlicesOf(0).chunks();
    workers.ForEach(lowering_.parts() * chunks,
                    [&](int64_t number, auto& scratch) {
                      const Piece piece = lowering_.Lower(number / chunks, 0);
                      SlicesOf(number / chunks)
                          .Reduce(kernels_, number % chunks,
                                  OutputOf(number / chunks, piece), scratch);
                    });
  }

 private:
  // Phases count fastest: they write the same cache lines, and differ in work.
  void Multiply(int64_t number, cpu::IgemmScratch& scratch) const {
    const auto take_digit = [&number](int64_t count) {
      const int64_t digit = number % count;
      number /= count;
      return digit;
    };
    const int64_t phase = take_digit(phases_);
    cpu::Box rows = row_parts_[take_digit(row_parts_.count())];
    const int64_t column = take_digit(column_parts_) * task_shape_.columns;
    const int64_t slice = take_digit(split_);
    const int64_t part = number;

    Piece piece = lowering_.Lower(part, phase);
    for (size_t i = 0; i < kernels::kAxes; ++i) {
      rows.size[i] =
          std::min(rows.size[i], piece.correlation.rows[i] - rows.begin[i]);
      if (rows.size[i] <= 0) return;
    }
    const int64_t size = cpu::SizeOf(input_);
    cpu::Operands operands = {
        input_,
        static_cast<const std::byte*>(arguments_.a) + piece.a_offset * size,
        static_cast<const std::byte*>(arguments_.b) + piece.b_offset * size,
        OutputOf(part, piece)};
    if (split_ > 1) SlicesOf(part).Redirect(slice, piece.correlation, operands);
    cpu::RunTask(
        kernels_, piece.correlation, blocking_, operands,
        {rows, column, std::min(task_shape_.columns, largest_.columns - column),
         slice, split_},
        scratch);
  }

  cpu::Output OutputOf(int64_t part, const Piece& piece) const {
    // Across groups, a part is one column of each group.
    const bool across = largest_.a_column_stride != 0;
    const cpu::Output whole = {output_, static_cast<std::byte*>(arguments_.c),
                               arguments_.epilogue,
                               across ? lowering_.parts() : 1};
    return whole.Advanced(piece.c_offset,
                          across ? part : part * largest_.columns);
  }

  cpu::Slices SlicesOf(int64_t part) const {
    const uintptr_t to_boundary =
        -reinterpret_cast<uintptr_t>(arguments_.workspace) %
        kWorkspaceAlignment;
    auto* words =
        reinterpret_cast<cpu::Word*>(arguments_.workspace + to_boundary);
    return {largest_, split_,
            words + part * split_ * cpu::Slices::WordsOfOne(largest_)};
  }

  const cpu::KernelSet& kernels_;
  const Lowering lowering_;
  const Arguments& arguments_;
  const cpu::Element input_;
  const cpu::Element output_;
  const cpu::Blocking blocking_;
  const int64_t phases_;
  const int64_t split_;
  const kernels::Correlation largest_;
  const cpu::TaskShape task_shape_;
  const cpu::Tiling row_parts_;
  const int64_t column_parts_;
};

class CpuIgemm final : public CpuSolver {
 public:
  constexpr CpuIgemm()
      : CpuSolver({.name = "cpu_igemm",
                   .id = 1001,
                   .backend = Backend::kCpu,
                   .algorithm = Algorithm::kImplicitGemm,
                   .winograd = Winograd::kNone,
                   .fields = kFields,
                   .limits = kLimits}) {}

  void ForEachConfig(
      const Request& request,
      absl::FunctionRef<void(const Config&)> visit) const override {
    const cpu::KernelSet& kernels = KernelsFor(request.target);
    constexpr int32_t kColumns = 192;  // A multiple of every tile's.
    const bool is_narrow =
        request.shape.groups > 1 && GroupColumns(request.shape) < kernels.lanes;
    for (int32_t across = 0; across <= (is_narrow ? 1 : 0); ++across) {
      const Lowering lowering(request.shape, across == 1);
      const kernels::Correlation largest = lowering.LargestPiece();
      const int32_t depth = BlockDepth(largest);
      // A slice has at least two blocks of depth.
      const int64_t max_split =
          std::min(Volume(largest.depth) / (int64_t{2} * depth),
                   kManyCores / EfficientTasks(largest, lowering.parts()));
      for (int32_t split = 1; split == 1 || split <= max_split; split *= 4) {
        for (const cpu::Tile& tile : kernels.tiles) {
          visit({tile.rows, tile.columns, cpu::kMaxBlockRows, kColumns, depth,
                 split, across});
        }
      }
    }
  }

  int64_t Workspace(const Request& request,
                    const Config& config) const override {
    if (config[kSplit] == 1) return 0;
    return Saturate(SliceWords(request.shape, config) * sizeof(cpu::Word) +
                    kWorkspaceAlignment - 1);
  }

  int64_t Cost(const Request& request, const Config& config) const override {
    constexpr int64_t kCyclesPerNanosecond = 3;
    const cpu::KernelSet& kernels = KernelsFor(request.target);
    const Lowering lowering = LoweringOf(request.shape, config);
    const kernels::Correlation largest = lowering.LargestPiece();
    const int64_t copies = lowering.parts() * PhaseCount(request.shape);
    const int64_t serial = Saturate(
        copies * cpu::TaskModel(kernels, largest, BlockingOf(kernels, config),
                                config[kBlockColumns])
                     .SerialCycles());
    const int64_t busy_cores = std::min(
        std::min(EfficientTasks(largest, copies), kManyCores) * config[kSplit],
        kManyCores);
    // Each word of a slice is stored, and then read and added: about a cycle.
    const Cycles slices =
        config[kSplit] > 1 ? SliceWords(request.shape, config) : 0;
    return Saturate(Cycles{serial} - serial / kManyCores + serial / busy_cores +
                    slices) /
           kCyclesPerNanosecond;
  }

  double RoundUpShare(const Request& request,
                      const Config& config) const override {
    return LoweringOf(request.shape, config)
        .RoundUpShare([&](const kernels::Correlation& c) {
          return static_cast<double>(
                     kernels::RoundUp(Volume(c.rows), config[kTileRows])) *
                 static_cast<double>(
                     kernels::RoundUp(c.columns, config[kTileColumns])) *
                 static_cast<double>(Volume(c.depth));
        });
  }

  void Run(const cpu::KernelSet& kernels, const Shape& shape,
           const Config& config, const Arguments& arguments,
           Workers& workers) const override {
    Execution(kernels, shape, config, arguments, workers.count()).Run(workers);
  }
};

}  // namespace

// NOLINTNEXTLINE(misc-use-internal-linkage): solver_list.cc declares it.
const Solver* CpuIgemmSolver() {
  static constexpr CpuIgemm kSolver;
  return &kSolver;
}

}  // namespace kiln::internal
