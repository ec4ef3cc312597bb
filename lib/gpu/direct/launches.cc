#include "lib/gpu/direct/launches.h"

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <span>

#include "absl/status/status.h"
#include "kernels/correlation.h"
#include "kernels/gpu/direct/arguments.h"
#include "kernels/gpu/family.h"
#include "kernels/gpu/indexing.h"
#include "kernels/gpu/kernels.h"
#include "kiln/convolution.h"
#include "kiln/internal/shape.h"
#include "kiln/internal/type_table.h"
#include "lib/core/arguments.h"
#include "lib/core/lowering.h"
#include "lib/gpu/direct/blocks.h"
#include "lib/gpu/gpu_solver.h"
#include "lib/gpu/index_layout.h"
#include "lib/gpu/placement.h"

namespace kiln::internal {
namespace {

using gpu::kChannel;
using gpu::kGroup;
using kernels::Correlation;
using kernels::DivideRoundingUp;

enum Operand : uint8_t { kA, kB, kC };

gpu::Coordinates Narrow(const PerCoordinate& values) {
  gpu::Coordinates narrow;
  std::ranges::transform(values, narrow.begin(),
                         [](int64_t v) { return static_cast<int32_t>(v); });
  return narrow;
}

// `places` is how many the order's `fast` counts through, or leaves to `later`.
gpu::BlockOrder OrderOf(const PerCoordinate& sizes,
                        const PerCoordinate& strides, int64_t places) {
  const int64_t channels = sizes[kChannel] * sizes[kGroup];
  const bool channels_fastest = HasChannelsFastest(strides);
  return {
      .count = static_cast<int32_t>(places * channels),
      .channels_fastest = channels_fastest ? 1 : 0,
      .fast = gpu::Divisor(
          static_cast<int32_t>(channels_fastest ? channels : places)),
      .pack_channels = gpu::Divisor(static_cast<int32_t>(sizes[kChannel])),
      .places = IndexLayout().Number({sizes[0], sizes[1], sizes[2], sizes[3]})};
}

// How far each coordinate moves a chunk in LDS.
gpu::Coordinates PitchesOf(const gpu::BlockOrder& order) {
  const int32_t slow = gpu::kChunkBytes * order.fast.value();
  const int32_t place = order.channels_fastest != 0 ? slow : gpu::kChunkBytes;
  const int32_t channel = order.channels_fastest != 0 ? gpu::kChunkBytes : slow;
  const auto& pitches = order.places.pitches;
  return {place * pitches[0].value(),
          place * pitches[1].value(),
          place * pitches[2].value(),
          place,
          channel,
          channel * order.pack_channels.value()};
}

// Makes one launch: some phases, and some of C's leading coordinate.
class LaunchWriter {
 public:
  LaunchWriter(const DirectBlocks& blocks, const Arguments& arguments,
               int64_t first_leading)
      : blocks_(blocks),
        shape_(blocks.shape),
        largest_(blocks.largest),
        arguments_(arguments),
        strides_(StridesOf(shape_, largest_)),
        first_leading_(first_leading),
        leading_size_(std::min(blocks.LeadingBlocksPerLaunch() * blocks.c[0],
                               largest_.rows[kRowAxis] - first_leading)) {}

  gpu::DirectArguments Write(std::span<const SubProblem> subs, int32_t slices) {
    WriteGrid(slices);
    WriteLds();
    WriteA(subs);
    out_.epilogue = arguments_.epilogue;
    out_.zero_point = ZeroPointOf(shape_);
    out_.rescaling = arguments_.rescaling;
    out_.partial_sums = AlignedWorkspace(arguments_);
    for (const SubProblem& sub : subs) WritePhase(sub);
    return out_;
  }

 private:
  bool sums_samples() const {
    return shape_.direction == Direction::kBackwardWeights;
  }

  PerCoordinate ExtentsOf(int64_t leading, const kernels::PerAxis& spatial,
                          int64_t channels) const {
    return {leading,    spatial[2], spatial[3],
            spatial[4], channels,   shape_.groups};
  }

  void WriteGrid(int32_t slices) {
    PerCoordinate sizes = blocks_.c;
    sizes[kGroup] *= blocks_.chunk;
    PerCoordinate counts =
        ExtentsOf(leading_size_, largest_.rows, largest_.columns);
    std::ranges::transform(counts, sizes, counts.begin(), DivideRoundingUp);
    out_.tiles =
        OrderOf(counts, strides_[sums_samples() ? kA : kC], Places(counts));
    out_.tile_sizes = Narrow(sizes);

    PerDim<int64_t> rounds;
    for (size_t i = 0; i < gpu::kDims; ++i) {
      rounds[i] = DivideRoundingUp(largest_.k[kKAxis + i], blocks_.b[i]);
      out_.round_sizes[i] = static_cast<int32_t>(blocks_.b[i]);
    }
    out_.rounds = IndexLayout().Number(rounds);
    out_.round_count = static_cast<int32_t>(Product(rounds));
    out_.slice_rounds =
        static_cast<int32_t>(DivideRoundingUp(out_.round_count, slices));
    out_.slices = slices;

    out_.k_group = OrderOf(blocks_.c, strides_[sums_samples() ? kA : kC],
                           blocks_.row_threads);
    out_.k_group_size = gpu::Divisor(out_.k_group.count);
    out_.k_groups = static_cast<int32_t>(blocks_.k_groups);
    out_.thread_rows = static_cast<int32_t>(blocks_.thread_rows);
    out_.row_threads = static_cast<int32_t>(blocks_.row_threads);
  }

  void WriteLds() {
    out_.a_block = OrderOf(blocks_.a, strides_[kA], Places(blocks_.a));
    out_.b_block = OrderOf(blocks_.b, strides_[kB], Places(blocks_.b));
    out_.k_count = static_cast<int32_t>(Places(blocks_.b));
    const gpu::Coordinates a = PitchesOf(out_.a_block);
    const gpu::Coordinates b = PitchesOf(out_.b_block);
    out_.sums_samples = sums_samples() ? 1 : 0;
    out_.a_pitches[0] = a[sums_samples() ? kChannel : 0];
    out_.a_k_pitches[0] = a[sums_samples() ? 0 : kChannel];
    for (size_t i = 0; i < kSpatialAxes; ++i) {
      const size_t axis = kFirstSpatialAxis + i;
      // A step that is never taken may be anything.
      if (largest_.rows[axis] > 1) {
        out_.row_steps[i] = static_cast<int32_t>(largest_.row_step[axis]);
      }
      if (largest_.k[axis] > 1) {
        out_.k_steps[i] = static_cast<int32_t>(largest_.k_step[axis]);
      }
      if (blocks_.c[1 + i] > 1) {
        out_.a_pitches[1 + i] = a[1 + i] * out_.row_steps[i];
      }
      if (blocks_.b[1 + i] > 1) {
        out_.a_k_pitches[1 + i] = a[1 + i] * out_.k_steps[i];
      }
    }
    out_.a_pitches[kGroup] = a[kGroup];
    out_.b_pitches[kChannel] = b[kChannel];
    out_.b_pitches[kGroup] = b[kGroup];
    out_.b_k_pitch = b[3];
  }

  gpu::View ViewOf(Operand operand, const Correlation& c, int64_t offset,
                   const PerCoordinate& extents) const {
    const int size = SizeOf(operand == kC ? shape_.output_type : shape_.type);
    const TensorSpans spans = SpansOf(shape_);
    const PerCoordinate strides = StridesOf(shape_, c)[operand];
    PerCoordinate block = std::array{blocks_.a, blocks_.b, blocks_.c}[operand];
    block[kGroup] = std::min(block[kGroup] * blocks_.chunk, shape_.groups);
    gpu::View view = {
        Place(std::array<const void*, 3>{arguments_.a, arguments_.b,
                                         arguments_.c}[operand],
              std::array{spans.a, spans.b, spans.c}[operand], size, offset, 0),
        {},
        Narrow(extents)};
    for (size_t i = 0; i < strides.size(); ++i) {
      view.strides[i] = static_cast<uint64_t>(strides[i]) * size;
      view.placement.reach_end +=
          static_cast<int32_t>((block[i] - 1) * strides[i] * size);
    }
    return view;
  }

  static bool HasTaps(const SubProblem& sub) {
    return kernels::Volume(sub.correlation.k) > 0;
  }

  // A's block starts at the lowest coordinate that any phase reads. If none
  // reads A, its view stays empty, since there may be no such tensor.
  void WriteA(std::span<const SubProblem> subs) {
    if (std::ranges::none_of(subs, HasTaps)) return;
    const int64_t k = largest_.k[kKAxis];
    out_.a =
        ViewOf(kA, largest_, first_leading_ * largest_.a_strides[kRowAxis],
               ExtentsOf(sums_samples() ? k : leading_size_, largest_.extent,
                         sums_samples() ? leading_size_ : k));
    for (size_t i = 0; i < kSpatialAxes; ++i) {
      int64_t lowest = std::numeric_limits<int64_t>::max();
      for (const SubProblem& sub : subs) {
        if (!HasTaps(sub)) continue;
        lowest =
            std::min(lowest, sub.correlation.origin[kFirstSpatialAxis + i]);
      }
      out_.a_origin[i] = static_cast<int32_t>(
          lowest +
          std::min<int64_t>((blocks_.b[1 + i] - 1) * out_.k_steps[i], 0));
    }
  }

  void WritePhase(const SubProblem& sub) {
    const Correlation& c = sub.correlation;
    gpu::DirectPhase& phase = out_.phases[out_.phase_count++];
    phase.c =
        ViewOf(kC, c, sub.c_offset + first_leading_ * c.c_strides[kRowAxis],
               ExtentsOf(leading_size_, c.rows, c.columns));
    if (!HasTaps(sub)) return;
    phase.b =
        ViewOf(kB, c, sub.b_offset, ExtentsOf(c.k[kKAxis], c.k, c.columns));
    const gpu::Coordinates pitches = PitchesOf(out_.a_block);
    for (size_t i = 0; i < kSpatialAxes; ++i) {
      phase.a_shift += static_cast<int32_t>(
          (c.origin[kFirstSpatialAxis + i] - out_.a_origin[i]) *
          pitches[1 + i]);
    }
  }

  const DirectBlocks& blocks_;
  const Shape& shape_;
  const Correlation& largest_;
  const Arguments& arguments_;
  const std::array<PerCoordinate, 3> strides_;
  const int64_t first_leading_;
  const int64_t leading_size_;
  gpu::DirectArguments out_ = {};
};

}  // namespace

absl::Status ForEachDirectLaunch(const DirectBlocks& blocks, int32_t slices,
                                 const Arguments& arguments,
                                 LaunchVisitor visit) {
  const gpu::Kernel& kernel =
      gpu::FindKernel(blocks.shape.type, gpu::Kernel::Kind::kDirect);
  const Lowering lowering(blocks.shape, false);
  const int64_t phases = PhaseCount(blocks.shape);
  absl::Status status;
  for (int64_t first = 0; first < phases && status.ok();
       first += gpu::kMaxPhases) {
    std::array<SubProblem, gpu::kMaxPhases> subs;
    const int64_t count = std::min<int64_t>(phases - first, gpu::kMaxPhases);
    for (int64_t i = 0; i < count; ++i) {
      subs[i] = lowering.Lower(0, first + i);
    }
    for (int64_t leading = 0; leading < blocks.LeadingBlocks() && status.ok();
         leading += blocks.LeadingBlocksPerLaunch()) {
      gpu::DirectArguments launch =
          LaunchWriter(blocks, arguments, leading * blocks.c[0])
              .Write(std::span(subs).first(count), slices);
      const auto tiles = static_cast<uint32_t>(launch.tiles.count);
      status =
          visit({&kernel, {tiles, static_cast<uint32_t>(slices), 1}, &launch});
      launch.adds_slices = 1;
      if (status.ok() && slices > 1) {
        status = visit({&kernel, {tiles, 1, 1}, &launch});
      }
    }
  }
  return status;
}

}  // namespace kiln::internal
