// Brings one input of the implicit GEMM from memory to LDS, a step at a time.
// bounds.h says where each load may go, and is best read first. This file says
// which thread makes which loads, and when.
//
// A load's Position is a term from its outer index plus a term from its K
// index. Finding a term takes divisions, so each is found as seldom as can be:
//
//   the constructor  once a segment       The outer terms, kept in registers.
//   Tabulate         every few steps      The K terms of those steps, one for
//                                         each thread, into a table in LDS.
//   Locate           once a channel loop  Adds the two, and tests the bounds.
//   Fetch            every step           Starts the loads.
//   Stash            every step           Waits for them, and writes to LDS.
//
// So an address costs an addition, and a border an addition and a comparison,
// whatever the direction and the layout.
//
// In one step, an input is a matrix of *lines* (the tile's rows for A, its
// columns for B) by a few chunks of K. That is cut into *cells*, of which each
// thread moves one or a few, all at the same K. For fp16, where a chunk is 8
// elements and a step 32:
//
//   Load     a cell is           and takes                        cells along K
//   kAlongK  1 line by 8 of K    1 wide load                       4
//   kGather  1 line by 8 of K    8 loads of one element            4
//   kOuter   8 lines by 2 of K   2 wide loads, then transposed    16
//
// Take 128 lines and 256 threads. With kAlongK there are 128 x 4 cells, and
// thread t has the two at K chunk t % 4 of the lines t / 4 and t / 4 + 64. With
// kOuter there are 16 x 16 cells, one for each thread.
//
// Where the shape LoadsIntoLds, the cells never reach registers, and there is
// no Stash.

#ifndef KILN_KERNELS_GPU_IGEMM_LOADER_H_
#define KILN_KERNELS_GPU_IGEMM_LOADER_H_

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <type_traits>

#include "kernels/gpu/device.h"
#include "kernels/gpu/elements.h"
#include "kernels/gpu/family.h"
#include "kernels/gpu/igemm/arguments.h"
#include "kernels/gpu/igemm/bounds.h"
#include "kernels/gpu/igemm/shape.h"
#include "kernels/gpu/indexing.h"
#include "kernels/gpu/registers.h"
#include "kernels/gpu/window.h"

namespace kiln::gpu {

template <Family kFamily, DataType kType, InputShape kShape, int kThreads>
class Loader {
  using Bounds = gpu::Bounds<kType, kShape>;
  using Position = Bounds::Position;

  static constexpr Load kLoad = kShape.load;
  static constexpr int kWords = Bounds::kWords;
  static constexpr int kContiguous = Bounds::kContiguous;
  static constexpr int kSize = SizeOf(kType);
  static constexpr int kLength = ChunkElements(kType);
  static constexpr int kStep = kShape.tile.chunks * kLength;
  static constexpr bool kLoadsIntoLds = !kShape.tile.has_planes;

  // A cell's lines, and its loads. Each load has an entry in the K table.
  static constexpr int kCellLines = kLoad == Load::kOuter ? kLength : 1;
  static constexpr int kCellLoads = CellLoads(kType, kLoad);
  // A step's cells, along K and across the lines.
  static constexpr int kCellsAlongK = kShape.table.step_entries / kCellLoads;
  static constexpr int kCellsAcross = kShape.tile.lines / kCellLines;
  // The threads that have the same K. A thread's own cells are this far apart.
  static constexpr int kThreadsAcross = kThreads / kCellsAlongK;
  static constexpr int kThreadCells =
      std::max(kCellsAcross / kThreadsAcross, 1);

  using Loaded = std::conditional_t<kLoad == Load::kGather, Bits<kSize>, Chunk>;

 public:
  // A value for each load of each of this thread's cells.
  template <typename T>
  using PerLoad = std::array<std::array<T, kCellLoads>, kThreadCells>;

  // What Bounds::Offset says of each load.
  struct Offsets {
    PerLoad<uint32_t> offsets;
    PerLoad<int32_t> shifts;
    bool has_shift = false;
  };

  // The registers that one step's loads arrive in.
  using Staged = PerLoad<Loaded>;

  // `outer` numbers the job's rows or columns, and the tile starts at `first`.
  template <typename Outer>
  KILN_DEVICE Loader(const Job& job, const Input& input, const Outer& outer,
                     int32_t group, int32_t first, const Segment& segment)
      : input_(input),
        k_(job.k),
        window_(Window<kFamily>::Of(input.placement, group,
                                    segment.Offset(input.segment_steps))) {
    // The Position where both indexes are 0. It goes into the outer terms.
    Position origin = {window_.origin};
    KILN_UNROLL for (int axis = 0; axis < kShape.borders; ++axis) {
      const Range range =
          job.borders[axis].In(segment, job.k.SpatialDim(segment.dims, axis));
      origin[1 + axis] = range.origin;
      bounds_.border_extents[axis] = range.extent;
    }
    if constexpr (Bounds::kHasContiguous) {
      origin[kContiguous] = input.contiguous.origin;
    }

    PlaceThread();
    KILN_UNROLL for (int cell = 0; cell < kThreadCells; ++cell) {
      outer_[cell] = Bounds::PositionOf(outer, first + FirstLine(cell),
                                        input.outer, IsBusy(), origin);
      // Along K, every column of B has the same contiguous coordinate, unless
      // it is marked as a hole. With that mark kept apart, the compiler sees
      // that all the cells have the same shift, and works it out once.
      if constexpr (kLoad == Load::kAlongK && kShape.borders == 0) {
        exists_[cell] = outer_[cell][kContiguous] != kNowhere;
        outer_[cell][kContiguous] = origin[kContiguous];
      } else {
        exists_[cell] = true;
      }
    }
  }

  // Fills the K table for the steps from `step` on. A barrier must come between
  // this and Locate.
  KILN_DEVICE void Tabulate(const Lds& lds, const Segment& segment,
                            int32_t step) const {
    constexpr KTable kTable = kShape.table;
    const int entry = Thread();
    if (entry >= kTable.entries()) return;
    // The last segment may be smaller, and then has more holes.
    Numbering k = OpaqueKernarg(k_);
    k.sizes = segment.sizes;
    const Position terms = Bounds::PositionOf(
        k, step * kStep + entry * (kStep / kTable.step_entries),
        OpaqueKernarg(input_.k), true, {});
    KILN_UNROLL for (int word = 0; word < kWords; ++word) {
      lds.Write(kTable.Address(word, entry), terms[word]);
    }
  }

  // Finds this thread's loads in a step, counted from the table's first.
  KILN_DEVICE Offsets Locate(const Lds& lds, int32_t step) const {
    Offsets found;
    constexpr KTable kTable = kShape.table;
    // One read of LDS brings one word of up to four entries.
    constexpr int kBatch = std::min(kCellLoads, kChunkBytes / 4);
    const int first = step * kTable.step_entries + along_k_ * kCellLoads;
    KILN_UNROLL for (int batch = 0; batch < kCellLoads; batch += kBatch) {
      std::array<Words<kBatch>, kWords> k_terms;
      KILN_UNROLL for (int word = 0; word < kWords; ++word) {
        k_terms[word] =
            lds.Read<Words<kBatch>>(kTable.Address(word, first + batch));
      }
      KILN_UNROLL for (int i = 0; i < kBatch; ++i) {
        KILN_UNROLL for (int cell = 0; cell < kThreadCells; ++cell) {
          Position sum = outer_[cell];
          KILN_UNROLL for (int word = 0; word < kWords; ++word) {
            sum[word] += k_terms[word][i];
          }
          int32_t& shift = found.shifts[cell][batch + i];
          found.offsets[cell][batch + i] =
              bounds_.Offset(exists_[cell], outer_[cell], sum, shift);
          found.has_shift |= shift != 0;
        }
      }
    }
    return found;
  }

  // Starts the loads for the step that is `later` steps into a channel loop,
  // and does not wait for them. The bounds need no new test: such steps differ
  // only in their channels, and all of those exist (Igemm::ChannelLoopSteps).
  // `lds` is the buffer that the step will be multiplied from.
  KILN_DEVICE Staged Fetch(const Lds& lds, const Offsets& found,
                           int32_t later) const {
    const Buffer<kFamily> buffer = window_.After(later * kStep * channel_step_);
    Staged staged = {};
    KILN_UNROLL for (int i = 0; i < kCellLoads; ++i) {
      KILN_UNROLL for (int cell = 0; cell < kThreadCells; ++cell) {
        const uint32_t offset = found.offsets[cell][i];
        if constexpr (kLoadsIntoLds) {
          buffer.LoadIntoLds(offset, lds,
                             kShape.tile.begin +
                                 (cell * kThreads + wave_start_) * kChunkBytes);
        } else {
          staged[cell][i] = buffer.template Load<Loaded>(offset);
        }
      }
    }
    return staged;
  }

  // Inverts these bits in each word of the loads that were not masked.
  KILN_DEVICE void FlipLoaded(const Offsets& found, uint32_t flip,
                              Staged& staged) const {
    KILN_UNROLL for (int cell = 0; cell < kThreadCells; ++cell) {
      KILN_UNROLL for (int i = 0; i < kCellLoads; ++i) {
        staged[cell][i] ^=
            static_cast<Loaded>(found.offsets[cell][i] != kMasked ? flip : 0);
      }
    }
  }

  // Waits for the loads, shifts those that were moved, and writes them to LDS
  // in the type that they are multiplied in, with the bits of `flip` inverted.
  template <DataType kMultiplied>
  KILN_DEVICE void Stash(const Lds& lds, const Offsets& found, Staged& staged,
                         uint32_t flip = 0) const {
    if (!IsBusy()) return;
    if constexpr (kShape.MovesChunks()) {
      // A wave in which no lane has a shift jumps over this.
      if (found.has_shift) {
        KILN_UNROLL for (int cell = 0; cell < kThreadCells; ++cell) {
          KILN_UNROLL for (int i = 0; i < kCellLoads; ++i) {
            Chunk& chunk = staged[cell][i];
            chunk = ShiftBytes(chunk, OpaqueVgpr(found.shifts[cell][i]));
          }
        }
      }
    }
    constexpr LdsTile kTile = kShape.tile;
    KILN_UNROLL for (int cell = 0; cell < kThreadCells; ++cell) {
      const std::array<Loaded, kCellLoads>& data = staged[cell];
      if constexpr (kLoad == Load::kOuter) {
        // Here `along_k_` counts words, of which a chunk has four.
        KILN_UNROLL for (int i = 0; i < kLength; ++i) {
          lds.Write(kTile.Address(FirstLine(cell) + i, along_k_ / 4) +
                        along_k_ % 4 * 4,
                    As<kMultiplied>(Transposed(data, i)) ^ flip);
        }
      } else {
        auto chunk = std::bit_cast<Chunk>(data);
        KILN_UNROLL for (int i = 0; i < kChunkBytes / 4; ++i) {
          chunk[i] = As<kMultiplied>(chunk[i]) ^ flip;
        }
        lds.Write(kTile.Address(FirstLine(0), along_k_) +
                      kTile.Stride(cell * kThreadsAcross),
                  chunk);
      }
    }
  }

 private:
  // Gives the thread its first cell, such that neighbouring lanes read
  // neighbouring memory.
  KILN_DEVICE void PlaceThread() {
    const unsigned thread = Thread();
    // `lanes` neighbours go across the lines, the next `lanes` take the same
    // lines at the next K, and so on to the end of the step.
    const auto place = [&](unsigned lanes) {
      along_k_ = thread / lanes % kCellsAlongK;
      across_ = thread % lanes + thread / lanes / kCellsAlongK * lanes;
    };
    constexpr int kMost = std::min(kCellsAcross, kThreadsAcross);
    if constexpr (kLoad == Load::kOuter) {
      // 8 chunks fill a cache line, and with 4 words of K their writes to LDS
      // meet 32 different banks.
      place(std::min(kMost, 8));
    } else if (kLoad == Load::kGather && input_.gathers_across != 0) {
      place(kMost);
    } else {
      place(1);
    }
    // The hardware fixes the slot that a lane fills, and so the chunk it loads.
    if constexpr (kLoadsIntoLds) along_k_ ^= kShape.tile.Swizzle(across_);
  }

  // A narrow tile has fewer cells than there are threads. The loads of a thread
  // that has none are masked.
  KILN_DEVICE bool IsBusy() const {
    return kThreadsAcross <= kCellsAcross || across_ < kCellsAcross;
  }

  KILN_DEVICE int FirstLine(int cell) const {
    return (across_ + cell * kThreadsAcross) * kCellLines;
  }

  template <DataType kMultiplied>
  static KILN_DEVICE uint32_t As(uint32_t word) {
    if constexpr (kMultiplied == kType) {
      return word;
    } else {
      return ConvertPair<kType, kMultiplied>(word);
    }
  }

  // Element `line` of each chunk, side by side: one word of K of that line.
  static KILN_DEVICE uint32_t
  Transposed(const std::array<Loaded, kCellLoads>& chunks, int line) {
    Vector<Bits<kSize>, kCellLoads> word;
    KILN_UNROLL for (int k = 0; k < kCellLoads; ++k) {
      word[k] = std::bit_cast<Vector<Bits<kSize>, kLength>>(chunks[k])[line];
    }
    return std::bit_cast<uint32_t>(word);
  }

  const Input& input_;
  const Numbering& k_;
  const Window<kFamily> window_;
  Bounds bounds_ = {input_.contiguous.extent, input_.contiguous_length};
  // The bytes from one channel to the next, if K's last dim is the channel.
  const uint32_t channel_step_ = input_.k.offset.back();
  const int wave_start_ = kLoadsIntoLds ? FirstThreadOfWave<kFamily>() : 0;
  // Where the thread's first cell is, counted in cells.
  int along_k_ = 0;
  int across_ = 0;
  std::array<Position, kThreadCells> outer_;
  std::array<bool, kThreadCells> exists_;
};

}  // namespace kiln::gpu

#endif  // KILN_KERNELS_GPU_IGEMM_LOADER_H_
