// Brings one input of the implicit GEMM from memory to LDS, a step at a time.
//
// An element's offset, and each of its coordinates, is the sum of a part from
// the outer index and a part from the depth. A thread keeps its outer parts in
// registers, and the workgroup tabulates the depth's for several steps at once.
// So an address costs an addition, and a border an addition and a comparison,
// whatever the direction and layout.

#ifndef KILN_KERNELS_GPU_IGEMM_LOADER_H_
#define KILN_KERNELS_GPU_IGEMM_LOADER_H_

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <type_traits>

#include "kernels/gpu/device.h"
#include "kernels/gpu/family.h"
#include "kernels/gpu/igemm/arguments.h"
#include "kernels/gpu/igemm/shape.h"
#include "kernels/gpu/indexing.h"
#include "kernels/gpu/registers.h"
#include "kernels/gpu/window.h"

namespace kiln::gpu {

// Byte i of the result is byte i + `bytes` of `chunk`, or 0 if there is none.
// `bytes` is in (-16, 16), unless the chunk is all zeros.
KILN_DEVICE Chunk ShiftBytes(Chunk chunk, int32_t bytes) {
  const uint32_t start = bytes + kChunkBytes;
  uint32_t words[] = {0,        0,        0, 0, chunk[0], chunk[1],
                      chunk[2], chunk[3], 0, 0, 0,        0};
  KILN_UNROLL for (int by = 4; by >= 1; by /= 2) {
    const bool moves = (start & 4 * by) != 0;
    KILN_UNROLL for (int i = 0; i < 4 + by; ++i) {
      const uint32_t near = words[i];
      const uint32_t far = words[i + by];
      words[i] = moves ? far : near;
    }
  }
  KILN_UNROLL for (int i = 0; i < 4; ++i) {
    chunk[i] = AlignBytes(words[i + 1], words[i], start);
  }
  return chunk;
}

template <Family kFamily, DataType kType, InputShape kShape, int kThreads>
class Loader {
  static constexpr Load kLoad = kShape.load;
  static constexpr int kWords = kShape.table.words;
  static constexpr int kSize = SizeOf(kType);
  static constexpr int kLength = ChunkElements(kType);

  // A thread moves some units in each step, all at the same depth. A unit is a
  // chunk of depth of one line, or for kOuter a word of depth of a chunk of
  // lines. It takes one load for each of its entries in the table.
  static constexpr int kUnitLines = kLoad == Load::kOuter ? kLength : 1;
  static constexpr int kUnitEntries = kLoad == Load::kGather  ? kLength
                                      : kLoad == Load::kOuter ? 4 / kSize
                                                              : 1;
  static constexpr int kUnitsDeep = kShape.table.step_entries / kUnitEntries;
  static constexpr int kUnitsAcross = kShape.tile.lines / kUnitLines;
  static constexpr int kRoundUnits = kThreads / kUnitsDeep;  // Across.
  static constexpr int kRounds = std::max(kUnitsAcross / kRoundUnits, 1);

  using Loaded = std::conditional_t<kLoad == Load::kGather, Bits<kSize>, Chunk>;

 public:
  template <typename T>
  using PerLoad = std::array<std::array<T, kUnitEntries>, kRounds>;

  struct Offsets {
    PerLoad<uint32_t> offsets;
    // Of each chunk: from where it is loaded to where it is wanted.
    PerLoad<int32_t> shifts;
    bool has_shift = false;
  };

  // One step's loads, on their way.
  using Staged = PerLoad<Loaded>;

  // `outer` is the job's rows or columns, and `first` the tile's first.
  template <typename Outer>
  KILN_DEVICE Loader(const Job& job, const Input& input, const Outer& outer,
                     int32_t group, int32_t first, const Segment& segment)
      : input_(input),
        k_(job.k),
        window_(Window<kFamily>::Of(input.placement, group,
                                    segment.Offset(input.segment_steps))) {
    Part origin = {window_.origin};
    KILN_UNROLL for (int axis = 0; axis < kShape.borders; ++axis) {
      const Range range =
          job.borders[axis].In(job.k.SpatialDim(segment.dims, axis));
      origin[1 + axis] = range.origin;
      extents_[axis] = range.extent;
    }
    if constexpr (kHasRun) origin[kRun] = input.contiguous.origin;

    PlaceThread();
    KILN_UNROLL for (int round = 0; round < kRounds; ++round) {
      outer_[round] = PartOf(outer, first + FirstLine(round), input.outer,
                             IsBusy(), origin);
      // B's columns all have the same run, so its rounds can share that work.
      if constexpr (kLoad == Load::kAlongK && kShape.borders == 0) {
        exists_[round] = outer_[round][kRun] != kNowhere;
        outer_[round][kRun] = origin[kRun];
      } else {
        exists_[round] = true;
      }
    }
  }

  // Fills the table from `step` on, a barrier before Locate.
  KILN_DEVICE void Tabulate(const Lds& lds, const Segment& segment,
                            int32_t step) const {
    constexpr KTable kTable = kShape.table;
    const int entry = Thread();
    if (entry >= kTable.entries()) return;
    constexpr int kStep = StepElements(kType);
    Numbering k = Reread(k_);
    k.sizes = segment.sizes;
    const Part part =
        PartOf(k, step * kStep + entry * (kStep / kTable.step_entries),
               Reread(input_.k), true, {});
    KILN_UNROLL for (int word = 0; word < kWords; ++word) {
      lds.Write(kTable.Address(word, entry), part[word]);
    }
  }

  // `step` counts from the table's first.
  KILN_DEVICE Offsets Locate(const Lds& lds, int32_t step) const {
    Offsets found;
    constexpr KTable kTable = kShape.table;
    constexpr int kBatch = std::min(kUnitEntries, kChunkBytes / 4);
    const int first = step * kTable.step_entries + deep_ * kUnitEntries;
    KILN_UNROLL for (int batch = 0; batch < kUnitEntries; batch += kBatch) {
      std::array<Words<kBatch>, kWords> k;
      KILN_UNROLL for (int word = 0; word < kWords; ++word) {
        k[word] = lds.Read<Words<kBatch>>(kTable.Address(word, first + batch));
      }
      KILN_UNROLL for (int i = 0; i < kBatch; ++i) {
        KILN_UNROLL for (int round = 0; round < kRounds; ++round) {
          Part sum = outer_[round];
          KILN_UNROLL for (int word = 0; word < kWords; ++word) {
            sum[word] += k[word][i];
          }
          int32_t& shift = found.shifts[round][batch + i];
          found.offsets[round][batch + i] =
              Offset(exists_[round], outer_[round], sum, shift);
          found.has_shift |= shift != 0;
        }
      }
    }
    return found;
  }

  // Starts the loads for the step that is `later` steps into a channel loop,
  // and does not wait for them.
  KILN_DEVICE Staged Fetch(const Offsets& found, int32_t later) const {
    constexpr int kStep = StepElements(kType);
    const Buffer<kFamily> buffer = window_.After(later * kStep * channel_step_);
    Staged staged;
    KILN_UNROLL for (int i = 0; i < kUnitEntries; ++i) {
      KILN_UNROLL for (int round = 0; round < kRounds; ++round) {
        staged[round][i] =
            buffer.template Load<Loaded>(found.offsets[round][i]);
      }
    }
    return staged;
  }

  // Waits for the loads, and writes the tile.
  KILN_DEVICE void Stash(const Lds& lds, const Offsets& found,
                         Staged& staged) const {
    if (!IsBusy()) return;
    if constexpr (kLoad != Load::kGather) {
      // A wave with no lane at the end of a run jumps over this.
      if (found.has_shift) {
        KILN_UNROLL for (int round = 0; round < kRounds; ++round) {
          KILN_UNROLL for (int i = 0; i < kUnitEntries; ++i) {
            Chunk& chunk = staged[round][i];
            chunk = ShiftBytes(chunk, Afresh(found.shifts[round][i]));
          }
        }
      }
    }
    constexpr LdsTile kTile = kShape.tile;
    KILN_UNROLL for (int round = 0; round < kRounds; ++round) {
      const std::array<Loaded, kUnitEntries>& data = staged[round];
      if constexpr (kLoad == Load::kOuter) {
        KILN_UNROLL for (int i = 0; i < kLength; ++i) {
          lds.Write(
              kTile.Address(FirstLine(round) + i, deep_ / 4) + deep_ % 4 * 4,
              Transposed(data, i));
        }
      } else {
        lds.Write(kTile.Address(FirstLine(0), deep_) +
                      LdsTile::Stride(round * kRoundUnits),
                  std::bit_cast<Chunk>(data));
      }
    }
  }

 private:
  // An offset, then the borders' coordinates, then the run's if there is one.
  using Part = std::array<uint32_t, kWords>;
  static constexpr int kRun = 1 + kShape.borders;
  static constexpr bool kHasRun = kRun < kWords;

  template <typename Index>
  static KILN_DEVICE Part PartOf(const Index& index, int32_t number,
                                 const Steps& steps, bool is_wanted,
                                 Part part) {
    const Place place = index[number];
    part[0] += Dot(place.dims, steps.offset);
    if constexpr (kShape.borders > 0) {
      KILN_UNROLL for (int axis = 0; axis < kShape.borders; ++axis) {
        part[1 + axis] +=
            static_cast<uint32_t>(index.SpatialDim(place.dims, axis)) *
            steps.border[axis];
      }
    }
    if constexpr (kHasRun) part[kRun] += Dot(place.dims, steps.contiguous);
    part[1] = place.exists && is_wanted ? part[1] : kNowhere;
    return part;
  }

  // Neighbouring lanes read neighbouring memory.
  KILN_DEVICE void PlaceThread() {
    const unsigned thread = Thread();
    // The lanes that go across before any goes deeper. 8 chunks fill a cache
    // line, and with 4 words of depth they meet 32 different banks.
    constexpr int kMost = std::min(kUnitsAcross, kRoundUnits);
    const auto place = [&](unsigned lanes) {
      deep_ = thread / lanes % kUnitsDeep;
      across_ = thread % lanes + thread / lanes / kUnitsDeep * lanes;
    };
    if constexpr (kLoad == Load::kOuter) {
      place(std::min(kMost, 8));
    } else if (kLoad == Load::kGather && input_.gathers_across != 0) {
      place(kMost);
    } else {
      place(1);
    }
  }

  // A narrow tile has fewer units than there are threads.
  KILN_DEVICE bool IsBusy() const {
    return kRoundUnits <= kUnitsAcross || across_ < kUnitsAcross;
  }

  KILN_DEVICE int FirstLine(int round) const {
    return (across_ + round * kRoundUnits) * kUnitLines;
  }

  KILN_DEVICE uint32_t Offset(bool is_inside, const Part& outer,
                              const Part& sum, int32_t& shift) const {
    KILN_UNROLL for (int axis = 0; axis < kShape.borders; ++axis) {
      is_inside &= sum[1 + axis] < extents_[axis];
    }
    shift = 0;
    if constexpr (kLoad != Load::kGather) {
      int32_t end = contiguous_extent_;
      if constexpr (kLoad == Load::kAlongK) {
        end = std::min(end,
                       static_cast<int32_t>(outer[kRun] + contiguous_length_));
      }
      const uint32_t wanted = sum[kRun];
      is_inside &=
          wanted + (kLength - 1) < static_cast<uint32_t>(end) + (kLength - 1);
      const int32_t last =
          static_cast<int32_t>(static_cast<uint32_t>(end) - kLength);
      const int32_t loaded =
          std::max(std::min(static_cast<int32_t>(wanted), last), 0);
      shift = static_cast<int32_t>((wanted - loaded) * kSize);
    } else if constexpr (kHasRun) {
      is_inside &= sum[kRun] < kNowhere;
    }
    return is_inside ? sum[0] - shift : kMasked;
  }

  // Element `i` of each chunk, side by side.
  static KILN_DEVICE uint32_t
  Transposed(const std::array<Loaded, kUnitEntries>& chunks, int i) {
    Vector<Bits<kSize>, kUnitEntries> word;
    KILN_UNROLL for (int kk = 0; kk < kUnitEntries; ++kk) {
      word[kk] = std::bit_cast<Vector<Bits<kSize>, kLength>>(chunks[kk])[i];
    }
    return std::bit_cast<uint32_t>(word);
  }

  const Input& input_;
  const Numbering& k_;
  const Window<kFamily> window_;
  const int32_t contiguous_extent_ = input_.contiguous.extent;
  const int32_t contiguous_length_ = input_.contiguous_length;
  const uint32_t channel_step_ = input_.k.offset.back();
  std::array<uint32_t, 3> extents_ = {};
  // The place of the thread's first unit.
  int deep_ = 0;
  int across_ = 0;
  std::array<Part, kRounds> outer_;
  std::array<bool, kRounds> exists_;
};

}  // namespace kiln::gpu

#endif  // KILN_KERNELS_GPU_IGEMM_LOADER_H_
