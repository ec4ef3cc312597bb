// A direct sum for depthwise and few-channel groups, where a GEMM's tile would
// be nearly empty. arguments.h defines the coordinates, blocks and packs.
//
// A workgroup computes one block of C, which is its tile. In each *round* it
// copies a block of B to LDS, and the block of A that goes with it, halo
// included. Whatever the layout, a chunk in LDS holds one element from each
// group of a pack. So each element is read from memory about once, whatever the
// filter, and a chunk of A times a chunk of B, element by element, adds to one
// sum in each of those groups.
//
// Take a depthwise 3x3 layer in fp16, where a pack is 8 groups, and blocks of
// 16x16 outputs by 4 packs. In the forward pass:
//
//   C's block   16 x 16 pixels x 4 packs    1,024 chunks, in registers
//   A's block   18 x 18 pixels x 4 packs    1,296 chunks, in LDS
//   B's block    3 x 3 taps    x 4 packs       36 chunks, in LDS
//
// Each of the 256 threads has 4 pixels of one pack, which is 32 sums. There is
// one round. For each of its 9 taps, a thread reads one chunk of B and four of
// A.
//
// Backward weights is the other way about. B's block has the pixels, say 8x16.
// C's has only 9 taps by 4 packs, which 12 threads cover with 3 taps each. Such
// a set of threads is a *K-group*. The workgroup has 21 of them, and each takes
// every 21st pixel. There are many rounds, which a split shares among
// workgroups.
//
// So one output's sum is put together in three stages, each in a fixed order:
//
//   1. Multiply     A thread adds its own K indexes, round after round.
//   2. AddKGroups   The first K-group adds the sums of the others, through LDS.
//   3. PassSlices   A second launch adds the slices, through the workspace.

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
#include "kernels/gpu/direct/block.h"
#include "kernels/gpu/elements.h"
#include "kernels/gpu/epilogue.h"
#include "kernels/gpu/family.h"
#include "kernels/gpu/indexing.h"
#include "kernels/gpu/registers.h"
#include "kernels/gpu/window.h"

namespace kiln::gpu {

template <Family kFamily, DataType kType>
class Direct {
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
  using ChunkAccess = gpu::ChunkAccess<kFamily, kType>;
  static constexpr int kPackGroups = Block::kPackGroups;
  // A value for each group of a pack.
  using Values = std::array<WrappingSum<kType>, kPackGroups>;
  using Sums = std::array<Values, kMaxThreadRows>;
  // One row's Values, cut into chunks for LDS and the workspace.
  using SumChunk = Vector<WrappingSum<kType>, 4>;
  using SumChunks = std::array<SumChunk, kPackGroups / 4>;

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
        Load(OpaqueKernarg(arguments_), phase, round);
        Barrier();
        Multiply(OpaqueKernarg(arguments_), sums);
        Barrier();
      }
    }
    // Registers cannot be indexed, so each row in turn moves to the front. That
    // keeps the loop rolled.
    KILN_ROLLED for (int row = 0; row < arguments_.thread_rows; ++row) {
      ReduceAndStore(OpaqueKernarg(arguments_), phase, row, sums[0]);
      KILN_UNROLL for (int i = 1; i < kMaxThreadRows; ++i) {
        sums[i - 1] = sums[i];
      }
    }
  }

  // Fills LDS for one round of phase `number`.
  KILN_DEVICE void Load(const Arguments& arguments, int32_t number,
                        int32_t round) const {
    const DirectPhase& phase = arguments.phases[number];
    const DimValues dims = arguments.rounds[round].dims;
    // The corners of the two blocks. B's has C's column and group.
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
    // With one round, A's block is still there from the phase before.
    if (number == 0 || arguments.round_count > 1) {
      Block(arguments.a, a)
          .CopyTo(lds_, 0, arguments.a_block, arguments.zero_point);
    }
    Block(phase.b, b).CopyTo(lds_, BAddress(arguments), arguments.b_block);

    // The table marks a K index past the end, for Multiply to skip. B is zero
    // there, but A may hold a NaN or an infinity, which would spoil the sum.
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

  // Adds this thread's share of the round in LDS to its sums.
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
    // Where each row starts in A's block. A row past the end of C's block reads
    // what the first does, to stay inside, and is not stored.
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
      const Values b = ReadPack(b_column + i * arguments.b_k_pitch);
      KILN_UNROLL for (int row = 0; row < kMaxThreadRows; ++row) {
        if (row >= rows) break;
        const Values a = ReadPack(a_rows[row] + offset);
        KILN_UNROLL for (int j = 0; j < kPackGroups; ++j) {
          if constexpr (IsFloat(kType)) {
            sums[row][j] = __builtin_fmaf(a[j], b[j], sums[row][j]);
          } else {
            sums[row][j] += a[j] * b[j];
          }
        }
      }
    }
    if constexpr (!IsFloat(kType)) {
      if (arguments.zero_point.value != 0) {
        SubtractZeroPoint(arguments, b_column, sums);
      }
    }
  }

  // Goes through the same K again, to sum B alone.
  KILN_DEVICE void SubtractZeroPoint(const Arguments& arguments,
                                     int32_t b_column, Sums& sums) const {
    Values total = {};
    KILN_ROLLED for (int32_t i = k_group_; i < arguments.k_count;
                     i += arguments.k_groups) {
      const Values b = ReadPack(b_column + i * arguments.b_k_pitch);
      KILN_UNROLL for (int j = 0; j < kPackGroups; ++j) total[j] += b[j];
    }
    KILN_UNROLL for (Values& row : sums) {
      KILN_UNROLL for (int j = 0; j < kPackGroups; ++j) {
        row[j] -= total[j] * arguments.zero_point.value;
      }
    }
  }

  KILN_DEVICE Values ReadPack(int address) const {
    const auto elements =
        std::bit_cast<std::array<Bits<SizeOf(kType)>, kPackGroups>>(
            lds_.Read<Chunk>(address));
    Values values;
    KILN_UNROLL for (int i = 0; i < kPackGroups; ++i) {
      values[i] = Element<kType>::Widen(elements[i]);
    }
    return values;
  }

  // Does stages 2 and 3 for one of the thread's rows, where they are needed.
  // The thread that ends up with the complete sums stores them.
  KILN_DEVICE void ReduceAndStore(const Arguments& arguments, int32_t phase,
                                  int row, const Values& sums) const {
    auto chunks = std::bit_cast<SumChunks>(sums);
    if (arguments.k_groups > 1 && arguments.adds_slices == 0) {
      AddKGroups(arguments, chunks);
    }
    if (k_group_ > 0) return;
    if (arguments.slices > 1) {
      PassSlices(arguments, row, chunks);
      if (arguments.adds_slices == 0) return;
    }
    Store(arguments, arguments.phases[phase].c, RowAt(arguments, row),
          std::bit_cast<Values>(chunks));
  }

  // Every thread writes its sums to LDS. Each member of the first K-group then
  // adds those of the same member of the others, in order.
  KILN_DEVICE void AddKGroups(const Arguments& arguments,
                              SumChunks& chunks) const {
    const auto address = [](int chunk, int thread) {
      return (chunk * kThreads + thread) * kChunkBytes;
    };
    KILN_UNROLL for (int i = 0; i < std::ssize(chunks); ++i) {
      lds_.Write(address(i, Thread()), chunks[i]);
    }
    Barrier();
    KILN_ROLLED for (int32_t k_group = 1;
                     k_group_ == 0 && k_group < arguments.k_groups; ++k_group) {
      KILN_UNROLL for (int i = 0; i < std::ssize(chunks); ++i) {
        chunks[i] += lds_.Read<SumChunk>(
            address(i, member_ + k_group * arguments.k_group_size.value()));
      }
    }
    Barrier();
  }

  // In the first launch, writes the sums to this slice's place in the
  // workspace. In the second, where they start as zeros, adds every slice to
  // them, first to last. The workspace is ordered by block of C, slice, row and
  // member.
  KILN_DEVICE void PassSlices(const Arguments& arguments, int row,
                              SumChunks& chunks) const {
    const uint32_t row_bytes =
        arguments.k_group_size.value() * sizeof(SumChunks);
    const uint32_t slice_bytes = arguments.thread_rows * row_bytes;
    const uint32_t bytes = arguments.slices * slice_bytes;
    const Buffer<kFamily> buffer(
        arguments.partial_sums + uint64_t{bytes} * WorkgroupX(), bytes);
    const uint32_t offset =
        row * row_bytes + member_ * uint32_t{sizeof(SumChunks)};
    KILN_UNROLL for (int i = 0; i < std::ssize(chunks); ++i) {
      const uint32_t first = offset + i * kChunkBytes;
      if (arguments.adds_slices == 0) {
        buffer.Store(first + WorkgroupY() * slice_bytes, chunks[i]);
        continue;
      }
#pragma unroll 4
      for (int32_t slice = 0; slice < arguments.slices; ++slice) {
        chunks[i] +=
            buffer.template Load<SumChunk>(first + slice * slice_bytes);
      }
    }
  }

  // Applies the epilogue, and stores the pack at `at` in C's block.
  KILN_DEVICE void Store(const Arguments& arguments, const View& view,
                         const Coordinates& at, const Values& sums) const {
    const Block block(view, corner_);
    const Window<kFamily> window = block.WindowAt(view.placement.address);
    const typename Block::Pack pack =
        block.PackAt(window.origin, at, IsInBlock(arguments, at));
    // A pack of int8 has four chunks of output.
    constexpr int kCount = ChunkAccess::kCount;
    auto parts = std::bit_cast<
        std::array<typename ChunkAccess::Values, kPackGroups / kCount>>(sums);
    KILN_UNROLL for (int i = 0; i < std::ssize(parts); ++i) {
      // A part that is wholly masked counts as full, so as to be one access.
      const ChunkAccess access = ChunkAccess::Strided(
          pack.Offset(i * kCount), pack.step,
          pack.count > i * kCount ? pack.count - i * kCount : kCount);
      const kernels::Epilogue& epilogue = arguments.epilogue;
      const auto of_channels = [&](const void* all) {
        return LoadOfChannels(all, view.extents, at, i * kCount);
      };
      if constexpr (IsFloat(kType)) {
        if (!epilogue.IsIdentity()) {
          Values residual = {};
          if (epilogue.residual != nullptr) {
            residual = access.Load(
                block.WindowAt(std::bit_cast<uint64_t>(epilogue.residual))
                    .buffer());
          }
          ApplyEpilogue(epilogue, residual, of_channels(epilogue.bias),
                        parts[i]);
        }
      } else if (arguments.rescaling.exists()) {
        std::array<uint32_t, kCount> offsets;
        KILN_UNROLL for (int j = 0; j < kCount; ++j) {
          offsets[j] = pack.Offset(i * kCount + j);
        }
        StoreRescaled(epilogue, arguments.rescaling, window.buffer(), offsets,
                      parts[i], of_channels(epilogue.bias),
                      of_channels(arguments.rescaling.channel_scales));
        continue;
      }
      access.Store(window.buffer(), parts[i]);
    }
  }

  // The bias of one column, or the bits of its scale, in a chunk of a pack's
  // groups from `first` on. `all` may be null.
  KILN_DEVICE ChunkAccess::Values LoadOfChannels(const void* all,
                                                 const Coordinates& extents,
                                                 const Coordinates& at,
                                                 int first) const {
    if (all == nullptr) return {};
    const uint32_t step = extents[kChannel] * ChunkAccess::kSize;
    const int32_t group = corner_[kGroup] + at[kGroup] * kPackGroups + first;
    const int32_t column = corner_[kChannel] + at[kChannel];
    return ChunkAccess::Strided(column < extents[kChannel]
                                    ? group * step + column * ChunkAccess::kSize
                                    : kMasked,
                                step, extents[kGroup] - group)
        .Load({std::bit_cast<uint64_t>(all), extents[kGroup] * step});
  }

  // The coordinates, in C's block, of one of this thread's rows.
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
  // The thread is this member of this K-group. Threads that are left over have
  // a K-group past the last, and only help to load.
  int32_t member_ = Thread();
  int32_t k_group_ = 0;
};

}  // namespace kiln::gpu

#endif  // KILN_KERNELS_GPU_DIRECT_KERNEL_H_
