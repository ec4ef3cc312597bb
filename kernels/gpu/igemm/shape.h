// The compile-time shape of an implicit GEMM instance. The kernel is built from
// it, and the host launches and costs the kernel by it.

#ifndef KILN_KERNELS_GPU_IGEMM_SHAPE_H_
#define KILN_KERNELS_GPU_IGEMM_SHAPE_H_

#include <algorithm>
#include <cstdint>

#include "kernels/gpu/family.h"

namespace kiln::gpu {

// How an input comes from memory.
enum class Load : uint8_t {
  kGather,  // An element at a time, which suits any strides.
  kAlongK,  // In chunks along K.
  kOuter,   // In chunks along A's rows or B's columns, transposed in registers.
};

// Each step of the main loop sums this many chunks of K.
inline constexpr int kStepChunks = 4;

constexpr int StepElements(DataType type) {
  return kStepChunks * ChunkElements(type);
}

// The loads that bring one cell (loader.h). The K of a kOuter cell fills one
// word, which is the least that LDS is written.
constexpr int CellLoads(DataType type, Load load) {
  if (load == Load::kGather) return ChunkElements(type);
  return load == Load::kOuter ? 4 / SizeOf(type) : 1;
}

// One step of A or B in LDS. A line is a row of A or a column of B.
//
// There is a plane for each chunk of K. In a plane the lines follow each other,
// so the lanes of a multiply read consecutive addresses. The loader's writes
// would then fall on the same banks, which two changes prevent:
//
//   - A gap of one chunk follows every 8 lines. That is for kOuter, where
//     neighbouring lanes write lines that are a chunk's elements apart.
//   - Plane p has line i in slot i ^ 2p. That is for kAlongK, where
//     neighbouring lanes write the same line of different planes.
//
//   plane 0   0 1 2 3 4 5 6 7 _  8  9 10 11 12 13 14 15 _
//   plane 1   2 3 0 1 6 7 4 5 _ 10 11  8  9 14 15 12 13 _
//   plane 2   4 5 6 7 0 1 2 3 _ 12 13 14 15  8  9 10 11 _
//   plane 3   6 7 4 5 2 3 0 1 _ 14 15 12 13 10 11  8  9 _
//
// Each 8 lines still fill 128 consecutive bytes, so the reads are no worse.
struct LdsTile {
  // The bytes from any line to the one `count` later, for a multiple of 8.
  static constexpr int Stride(int count) { return count / 8 * 9 * kChunkBytes; }

  constexpr int plane_bytes() const {
    return (Stride(lines) + 127) / 128 * 128;
  }
  constexpr int end() const { return begin + kStepChunks * plane_bytes(); }

  constexpr int Address(unsigned line, unsigned chunk) const {
    return static_cast<int>(begin + chunk * plane_bytes() +
                            ((line ^ 2 * chunk) + line / 8) * kChunkBytes);
  }

  int begin;
  int lines;
};

// The K table in LDS, which holds the K terms of a Position (bounds.h) for the
// next `steps` steps. A step has an entry for each place along K where a load
// starts. Each of the Position's `words` has an array of its own.
struct KTable {
  constexpr int entries() const { return steps * step_entries; }
  constexpr int end() const { return Address(words, 0); }
  constexpr int Address(int word, int entry) const {
    return begin + 4 * (word * entries() + entry);
  }

  int begin;
  int words;
  int step_entries;
  int steps;
};

// All that the shape says of A or of B.
struct InputShape {
  Load load;
  int borders;  // Coordinates that are tested against a Border.
  LdsTile tile;
  KTable table;
};

struct IgemmShape {
  constexpr bool HasWideLoads() const {
    return a_load != Load::kGather && b_load != Load::kGather;
  }

  constexpr int Threads(Family family) const {
    const int area = rows * columns;
    if (area <= 16 * 16) return WaveSize(family);
    if (area <= 64 * 64) return 2 * std::max(rows, columns);
    // RDNA 4 multiplies so fast that a lane needs 128 sums to pay for its other
    // instructions. Gathers, or another family's fragments, would not fit then.
    if (family == Family::kRdna4 && HasWideLoads()) return 256;
    return std::max(area / 64, 256);
  }

  // The waves form a grid, in which each one's share of the tile is as square
  // as can be. It is at most four waves high, since four atoms of 16 rows fill
  // a block of the output stage.
  constexpr int WaveRows(Family family) const {
    int down = 1;
    for (int waves = 1; waves < Threads(family) / WaveSize(family);
         waves *= 2) {
      if (down < 4 && rows / down >= columns / (waves / down)) down *= 2;
    }
    return down;
  }
  constexpr int WaveColumns(Family family) const {
    return Threads(family) / WaveSize(family) / WaveRows(family);
  }

  // LDS holds A's step, A's K table, B's step and B's K table, in that order.
  constexpr InputShape A(Family family) const {
    return Input(family, a_load, 3, {0, rows});
  }
  constexpr InputShape B(Family family) const {
    return Input(family, b_load, 0, {A(family).table.end(), columns});
  }

  // The output stage reuses the LDS for a block of sums at a time, followed by
  // an offset for each row and each column of the tile, and each column's bias.
  constexpr int block_rows() const { return std::min(rows, 64); }
  constexpr int block_columns() const { return std::min(columns, 64); }
  static constexpr int kBlockPadding = 4;  // Words, against bank conflicts.
  constexpr int BlockBytes() const {
    return 4 * (block_rows() * block_columns() +
                kBlockPadding * std::max(block_rows(), block_columns()));
  }

  constexpr int LdsBytes(Family family) const {
    return std::max(B(family).table.end(),
                    BlockBytes() + 4 * (rows + 2 * columns));
  }

  constexpr InputShape Input(Family family, Load load, int borders,
                             LdsTile tile) const {
    // B has no border, so even a gather keeps this coordinate, to mark holes.
    const bool has_contiguous = load != Load::kGather || borders == 0;
    return {load, borders, tile,
            KTable{tile.end(), 1 + borders + has_contiguous, StepEntries(load),
                   TableSteps(family)}};
  }

  constexpr int StepEntries(Load load) const {
    return load == Load::kAlongK ? kStepChunks : StepElements(type);
  }

  // A thread fills at most one entry of each table.
  constexpr int TableSteps(Family family) const {
    const int entries = std::max(StepEntries(a_load), StepEntries(b_load));
    return std::min(Threads(family) / entries, 16);
  }

  DataType type;
  int rows;
  int columns;
  Load a_load;
  Load b_load;
};

// The reduction of a split sum: each thread takes one chunk of a tile.
inline constexpr int kReduceThreads = 64;
inline constexpr int kReduceLoads = 8;  // That a thread has in flight.
inline constexpr int kReduceWords = kReduceThreads * kChunkBytes / 4;

}  // namespace kiln::gpu

#endif  // KILN_KERNELS_GPU_IGEMM_SHAPE_H_
