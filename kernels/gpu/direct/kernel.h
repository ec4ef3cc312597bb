// A direct sum for depthwise and few-channel groups, where a GEMM's tile would
// be nearly empty.
//
// A workgroup brings a block of A, halo included, and one of B to LDS, with the
// groups side by side in each chunk. So each element is asked of memory about
// once, whatever the filter, and a read of LDS feeds a chunk of sums.

#ifndef KILN_KERNELS_GPU_DIRECT_KERNEL_H_
#define KILN_KERNELS_GPU_DIRECT_KERNEL_H_

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>

#include "kernels/epilogue.h"
#include "kernels/gpu/chunks.h"
#include "kernels/gpu/device.h"
#include "kernels/gpu/direct/arguments.h"
#include "kernels/gpu/family.h"
#include "kernels/gpu/finish.h"
#include "kernels/gpu/indexing.h"
#include "kernels/gpu/registers.h"
#include "kernels/gpu/window.h"

namespace kiln::gpu {

// One block of a View.
template <Family kFamily, DataType kType>
class Block {
 public:
  using Spread = gpu::Spread<kFamily, kType>;

  KILN_DEVICE Block(const View& view, const Coordinates& corner)
      : view_(view), corner_(corner) {}

  // In the view's tensor, or in another with its layout.
  KILN_DEVICE Window<kFamily> WindowAt(uint64_t address) const {
    uint64_t offset = 0;
    KILN_UNROLL for (int i = 0; i < kCoordinates; ++i) {
      offset += static_cast<uint64_t>(corner_[i]) * view_.strides[i];
    }
    Placement placement = view_.placement;
    placement.address = address;
    return Window<kFamily>::Of(placement, 0, offset);
  }

  // The pack at `at`, with all that is outside the tensor masked.
  KILN_DEVICE Spread Pack(uint32_t origin, Coordinates at, bool exists) const {
    at[kGroup] *= Spread::kCount;
    KILN_UNROLL for (int i = 0; i < kCoordinates; ++i) {
      exists &= static_cast<uint32_t>(corner_[i] + at[i]) <
                static_cast<uint32_t>(view_.extents[i]);
      origin += at[i] * static_cast<uint32_t>(view_.strides[i]);
    }
    return Spread::Strided(
        exists ? origin : kMasked, static_cast<uint32_t>(view_.strides[kGroup]),
        view_.extents[kGroup] - corner_[kGroup] - at[kGroup]);
  }

  KILN_DEVICE void CopyTo(const Lds& lds, int address,
                          const BlockOrder& order) const {
    constexpr int kInFlight = 3;
    const Window<kFamily> window = WindowAt(view_.placement.address);
    KILN_ROLLED for (int32_t first = Thread(); first < order.count;
                     first += kInFlight * kDirectThreads) {
      std::array<Chunk, kInFlight> chunks;
      KILN_UNROLL for (int i = 0; i < kInFlight; ++i) {
        const int32_t n = first + i * kDirectThreads;
        if (n >= order.count) break;
        chunks[i] =
            Pack(window.origin, order.At(n), true).LoadChunk(window.buffer());
      }
      KILN_UNROLL for (int i = 0; i < kInFlight; ++i) {
        const int32_t n = first + i * kDirectThreads;
        if (n < order.count) lds.Write(address + n * kChunkBytes, chunks[i]);
      }
    }
  }

 private:
  const View& view_;
  const Coordinates corner_;
};

template <Family kFamily, DataType kType>
class Direct {
  static_assert(OutputType(kType) == kType, "it reads and writes one type");
  static_assert(HasEpilogue(kType), "it sums in fp32");

 public:
  using Arguments = DirectArguments;
  static constexpr int kThreads = kDirectThreads;
  static constexpr int kLdsBytes = kDirectLdsBytes;

  static KILN_DEVICE void Run(const Arguments& arguments) {
    const Direct kernel(arguments);
    KILN_ROLLED for (int32_t i = 0; i < arguments.phase_count; ++i) {
      kernel.RunPhase(i);
    }
  }

 private:
  using Block = gpu::Block<kFamily, kType>;
  using Spread = Block::Spread;
  using Values = Spread::Values;
  using Sums = std::array<Values, kMaxThreadRows>;
  // Sums go to LDS and to the workspace as chunks.
  using Parts = std::array<Vector<float, 4>, Spread::kCount / 4>;

  KILN_DEVICE explicit Direct(const Arguments& arguments)
      : arguments_(arguments),
        corner_(arguments.tiles.At(
            InDieOrder(kFamily, WorkgroupX(), arguments.tiles.count))) {
    KILN_UNROLL for (int i = 0; i < kCoordinates; ++i) {
      corner_[i] *= arguments.tile_sizes[i];
    }
    k_group_ = arguments.k_group_size.Divide(member_);
  }

  KILN_DEVICE void RunPhase(int32_t phase) const {
    Sums sums = {};
    if (arguments_.adds_slices == 0) {
      const int32_t first = WorkgroupY() * arguments_.slice_rounds;
      const int32_t end = std::min(first + arguments_.slice_rounds,
                                   int32_t{arguments_.round_count});
      KILN_ROLLED for (int32_t round = first; round < end; ++round) {
        Load(Reread(arguments_), phase, round);
        Barrier();
        Multiply(Reread(arguments_), sums);
        Barrier();
      }
    }
    // Rotating the registers keeps this rolled.
    KILN_ROLLED for (int row = 0; row < arguments_.thread_rows; ++row) {
      Complete(Reread(arguments_), phase, row, sums[0]);
      KILN_UNROLL for (int i = 1; i < kMaxThreadRows; ++i) {
        sums[i - 1] = sums[i];
      }
    }
  }

  KILN_DEVICE void Load(const Arguments& arguments, int32_t number,
                        int32_t round) const {
    const DirectPhase& phase = arguments.phases[number];
    const DimValues dims = arguments.rounds[round].dims;
    Coordinates b = corner_;
    KILN_UNROLL for (int i = 0; i < kDims; ++i) {
      b[i] = dims[i] * arguments.round_sizes[i];
    }
    Coordinates a = corner_;
    a[0] = arguments.sums_samples != 0 ? b[0] : corner_[0];
    a[kChannel] = arguments.sums_samples != 0 ? corner_[0] : b[0];
    KILN_UNROLL for (int i = 0; i < 3; ++i) {
      a[1 + i] = arguments.a_origin[i] +
                 corner_[1 + i] * arguments.row_steps[i] +
                 b[1 + i] * arguments.k_steps[i];
    }
    if (number == 0 || arguments.round_count > 1) {
      Block(arguments.a, a).CopyTo(lds_, 0, arguments.a_block);
    }
    Block(phase.b, b).CopyTo(lds_, BAddress(arguments), arguments.b_block);

    // A depth past the end is skipped, since 0 times a NaN would count.
    KILN_ROLLED for (int32_t i = Thread(); i < arguments.k_count;
                     i += kThreads) {
      Place place = arguments.b_block.places[i];
      KILN_UNROLL for (int j = 0; j < kDims; ++j) {
        place.exists &= b[j] + place.dims[j] < phase.b.extents[j];
      }
      lds_.Write(TableAddress(arguments) + 4 * i,
                 place.exists
                     ? phase.a_shift + Dot(place.dims, arguments.a_k_pitches)
                     : kMasked);
    }
  }

  KILN_DEVICE void Multiply(const Arguments& arguments, Sums& sums) const {
    if (k_group_ >= arguments.k_groups) return;
    const int32_t rows = arguments.thread_rows;
    const auto address = [](const Coordinates& at, const Coordinates& pitches) {
      int32_t sum = 0;
      KILN_UNROLL for (int i = 0; i < kCoordinates; ++i) {
        sum += at[i] * pitches[i];
      }
      return sum;
    };
    // A row past the block's end repeats another, and is not stored.
    std::array<int32_t, kMaxThreadRows> a_rows = {};
    KILN_UNROLL for (int row = 0; row < kMaxThreadRows; ++row) {
      if (row >= rows) break;
      const Coordinates at = RowAt(arguments, row);
      a_rows[row] = IsInBlock(arguments, at) ? address(at, arguments.a_pitches)
                                             : a_rows[0];
    }
    const int32_t b_column =
        BAddress(arguments) + address(RowAt(arguments, 0), arguments.b_pitches);

    KILN_ROLLED for (int32_t i = k_group_; i < arguments.k_count;
                     i += arguments.k_groups) {
      const auto offset = lds_.Read<uint32_t>(TableAddress(arguments) + 4 * i);
      if (offset == kMasked) continue;
      const Values b =
          Spread::Unpack(lds_.Read<Chunk>(b_column + i * arguments.b_k_pitch));
      KILN_UNROLL for (int row = 0; row < kMaxThreadRows; ++row) {
        if (row >= rows) break;
        const Values a = Spread::Unpack(lds_.Read<Chunk>(a_rows[row] + offset));
        KILN_UNROLL for (int j = 0; j < Spread::kCount; ++j) {
          sums[row][j] = __builtin_fmaf(a[j], b[j], sums[row][j]);
        }
      }
    }
  }

  // Takes one row's sums through the K-groups and the slices to the output.
  KILN_DEVICE void Complete(const Arguments& arguments, int32_t phase, int row,
                            const Values& sums) const {
    auto parts = std::bit_cast<Parts>(sums);
    if (arguments.k_groups > 1 && arguments.adds_slices == 0) {
      AddKGroups(arguments, parts);
    }
    if (k_group_ > 0) return;
    if (arguments.slices > 1) {
      PassSlices(arguments, row, parts);
      if (arguments.adds_slices == 0) return;
    }
    Store(arguments, arguments.phases[phase].c, RowAt(arguments, row),
          std::bit_cast<Values>(parts));
  }

  // Leaves the total with the first K-group.
  KILN_DEVICE void AddKGroups(const Arguments& arguments, Parts& parts) const {
    const auto address = [](int part, int thread) {
      return (part * kThreads + thread) * kChunkBytes;
    };
    KILN_UNROLL for (int i = 0; i < std::ssize(parts); ++i) {
      lds_.Write(address(i, Thread()), parts[i]);
    }
    Barrier();
    KILN_ROLLED for (int32_t k_group = 1;
                     k_group_ == 0 && k_group < arguments.k_groups; ++k_group) {
      KILN_UNROLL for (int i = 0; i < std::ssize(parts); ++i) {
        parts[i] += lds_.Read<Vector<float, 4>>(
            address(i, member_ + k_group * arguments.k_group_size.value()));
      }
    }
    Barrier();
  }

  // Stores this slice, or adds up all of them, first to last.
  KILN_DEVICE void PassSlices(const Arguments& arguments, int row,
                              Parts& parts) const {
    const uint32_t row_bytes = arguments.k_group_size.value() * sizeof(Parts);
    const uint32_t slice_bytes = arguments.thread_rows * row_bytes;
    const uint32_t bytes = arguments.slices * slice_bytes;
    const Buffer<kFamily> buffer(
        arguments.partial_sums + uint64_t{bytes} * WorkgroupX(), bytes);
    const uint32_t offset = row * row_bytes + member_ * uint32_t{sizeof(Parts)};
    KILN_UNROLL for (int i = 0; i < std::ssize(parts); ++i) {
      const uint32_t first = offset + i * kChunkBytes;
      if (arguments.adds_slices == 0) {
        buffer.Store(first + WorkgroupY() * slice_bytes, parts[i]);
        continue;
      }
#pragma unroll 4
      for (int32_t slice = 0; slice < arguments.slices; ++slice) {
        parts[i] +=
            buffer.template Load<Vector<float, 4>>(first + slice * slice_bytes);
      }
    }
  }

  KILN_DEVICE void Store(const Arguments& arguments, const View& view,
                         const Coordinates& at, Values sums) const {
    const Block block(view, corner_);
    const Window<kFamily> window = block.WindowAt(view.placement.address);
    const Spread spread =
        block.Pack(window.origin, at, IsInBlock(arguments, at));
    const kernels::Epilogue& epilogue = arguments.epilogue;
    if (!epilogue.IsIdentity()) {
      Values residual = {};
      if (epilogue.residual != nullptr) {
        residual = spread.Load(
            block.WindowAt(std::bit_cast<uint64_t>(epilogue.residual))
                .buffer());
      }
      Finish(epilogue, residual, Bias(epilogue, view.extents, at), sums);
    }
    spread.Store(window.buffer(), sums);
  }

  KILN_DEVICE Values Bias(const kernels::Epilogue& epilogue,
                          const Coordinates& extents,
                          const Coordinates& at) const {
    if (epilogue.bias == nullptr) return {};
    const uint32_t step = extents[kChannel] * Spread::kSize;
    const int32_t group = corner_[kGroup] + at[kGroup] * Spread::kCount;
    const int32_t column = corner_[kChannel] + at[kChannel];
    return Spread::Strided(column < extents[kChannel]
                               ? group * step + column * Spread::kSize
                               : kMasked,
                           step, extents[kGroup] - group)
        .Load({std::bit_cast<uint64_t>(epilogue.bias), extents[kGroup] * step});
  }

  KILN_DEVICE Coordinates RowAt(const Arguments& arguments, int row) const {
    return arguments.k_group.At(member_, row * arguments.row_threads);
  }
  static KILN_DEVICE bool IsInBlock(const Arguments& arguments,
                                    const Coordinates& at) {
    return at[0] < arguments.tile_sizes[0];
  }
  static KILN_DEVICE int BAddress(const Arguments& arguments) {
    return arguments.a_block.count * kChunkBytes;
  }
  static KILN_DEVICE int TableAddress(const Arguments& arguments) {
    return BAddress(arguments) + arguments.b_block.count * kChunkBytes;
  }

  const Arguments& arguments_;
  const Lds lds_ = Lds::Declare<Direct>();
  Coordinates corner_;  // Of C's block.
  int32_t member_ = Thread();
  int32_t k_group_ = 0;
};

}  // namespace kiln::gpu

#endif  // KILN_KERNELS_GPU_DIRECT_KERNEL_H_
