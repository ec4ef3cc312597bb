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

// The loads that bring one cell (loader.h). The K of a kOuter cell fills one
// word, which is the least that LDS is written.
constexpr int CellLoads(DataType type, Load load) {
  if (load == Load::kGather) return ChunkElements(type);
  return load == Load::kOuter ? 4 / SizeOf(type) : 1;
}

// One step of A or B in LDS. A line is a row of A or a column of B, and has
// `chunks` chunks of K. There are two layouts.
//
// 1. Planes, for inputs that come through registers
//
// There is a plane for each chunk of K. In a plane the lines follow each other,
// so the lanes of a multiply read consecutive addresses. The loader's writes
// would then fall on the same banks, which two changes prevent:
//
//   - A gap of one chunk follows every 8 lines. That is for kOuter, where
//     neighbouring lanes write lines that are a chunk's elements apart.
//   - Plane p has line i in slot i ^ (2p % 8). That is for kAlongK, where
//     neighbouring lanes write the same line of different planes.
//
//   plane 0   0 1 2 3 4 5 6 7 _  8  9 10 11 12 13 14 15 _
//   plane 1   2 3 0 1 6 7 4 5 _ 10 11  8  9 14 15 12 13 _
//   plane 2   4 5 6 7 0 1 2 3 _ 12 13 14 15  8  9 10 11 _
//   plane 3   6 7 4 5 2 3 0 1 _ 14 15 12 13 10 11  8  9 _
//
// Each 8 lines still fill 128 consecutive bytes, so the reads are no worse.
//
// 2. Lines, for inputs that are loaded straight into LDS
//
// Such a load puts a wave's chunks side by side, so each line is in one piece
// and there can be no gaps. What is left to choose is the order of a line's
// chunks: chunk c is in slot c ^ Swizzle(line).
//
// gfx950 reads 256 bytes at once, which is one *turn*. A turn serves lines 0-3
// and 12-15 at one chunk, and lines 4-11 at the neighbouring chunk. The swizzle
// first undoes that difference, and then gives a slot of its own to each of the
// lines that start at the same bank. With 4 chunks, those are 4 lines apart:
//
//   lines               0-3   4-7   8-11  12-15
//   chunk in the turn   0     1     1     0
//   Swizzle             0     0     3     3
//   slot                0     1     2     3
struct LdsTile {
  // The bytes from any line to the one `count` later. That must be a multiple
  // of 8, or in the layout of lines a multiple of 16.
  constexpr int Stride(int count) const {
    return (has_planes ? count / 8 * 9 : count * chunks) * kChunkBytes;
  }

  constexpr int plane_bytes() const {
    return (Stride(lines) + 127) / 128 * 128;
  }
  constexpr int end() const {
    return begin + (has_planes ? chunks * plane_bytes() : Stride(lines));
  }

  constexpr unsigned Swizzle(unsigned line) const {
    return line % 16 * chunks / 16 ^ (line + 4) / 8 % 2;
  }

  constexpr int Address(unsigned line, unsigned chunk) const {
    if (!has_planes) {
      return static_cast<int>(
          begin + (line * chunks + (chunk ^ Swizzle(line))) * kChunkBytes);
    }
    return static_cast<int>(begin + chunk * plane_bytes() +
                            ((line ^ 2 * chunk % 8) + line / 8) * kChunkBytes);
  }

  int begin;
  int lines;
  int chunks;
  bool has_planes;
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
  constexpr bool MovesChunks() const {
    return load != Load::kGather && !has_whole_chunks;
  }

  Load load;
  int borders;  // Coordinates that are tested against a Border.
  // Whether every chunk is wholly inside its contiguous range or wholly
  // outside, so that none is ever moved and shifted.
  bool has_whole_chunks;
  LdsTile tile;
  KTable table;
};

struct IgemmShape {
  constexpr bool HasWideLoads() const {
    return a_load != Load::kGather && b_load != Load::kGather;
  }

  // The *large* tiles serve only layouts in which both inputs are whole chunks
  // along K, so that none is ever moved and shifted. Their loads then need so
  // few registers that a lane has room for 128 sums, and so makes twice the
  // multiplies in a step.
  constexpr bool IsLarge() const { return rows == 256; }

  // The *deep* tile is for problems with too few outputs to fill the GPU. Their
  // time goes into waiting for each step's loads, so it takes long steps, and
  // has four waves to share them.
  constexpr bool IsDeep() const { return rows == 32; }

  // Such chunks need not pass through registers, where the hardware can load 16
  // bytes straight into LDS.
  constexpr bool LoadsIntoLds(Family family) const {
    return IsLarge() && family == Family::kCdna4;
  }

  // A ZeroPoint needs A to pass through registers, and some of those for
  // the sums of B's columns. A large tile may have neither.
  constexpr bool TakesZeroPoint() const {
    return type == DataType::kInt8 && !IsLarge();
  }

  // With two buffers in LDS, one is filled while the other is multiplied. A
  // tile has two where it is the registers that limit the workgroups on a CU
  // anyway.
  constexpr int Buffers(Family family) const {
    const bool has_room = IsLarge() && columns == 128 && HasWmma(family);
    return LoadsIntoLds(family) || has_room ? 2 : 1;
  }

  // Each step of the main loop sums this much of K. In a large tile it is a
  // whole cache line where that leaves no fewer workgroups on a CU.
  constexpr int StepChunks(Family family) const {
    if (IsDeep()) return 16;
    return LoadsIntoLds(family) && columns == 256 ? 8 : 4;
  }
  constexpr int StepElements(Family family) const {
    return StepChunks(family) * ChunkElements(type);
  }

  constexpr int Threads(Family family) const {
    const int area = rows * columns;
    if (IsDeep()) return 4 * WaveSize(family);
    if (IsLarge()) return std::max(area / 128, 256);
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
    // A wave holds B's fragments, which take twice the room if they are
    // widened. With 128 sums it must then be narrower.
    const bool is_narrow =
        IsLarge() && columns > 64 && WidensFragments(family, type);
    const int most = is_narrow ? 2 : 4;
    int down = 1;
    for (int waves = 1; waves < Threads(family) / WaveSize(family);
         waves *= 2) {
      if (down < most && rows / down >= columns / (waves / down)) down *= 2;
    }
    return down;
  }
  constexpr int WaveColumns(Family family) const {
    return Threads(family) / WaveSize(family) / WaveRows(family);
  }

  // LDS holds the buffers, each with a step of A and a step of B. A's K table
  // and B's follow. An input's `tile` is the one in the first buffer.
  constexpr int BufferBytes(Family family) const {
    return Tile(family, Tile(family, 0, rows).end(), columns).end();
  }
  constexpr InputShape A(Family family) const {
    return Input(family, a_load, 3, Tile(family, 0, rows),
                 Buffers(family) * BufferBytes(family));
  }
  constexpr InputShape B(Family family) const {
    const InputShape a = A(family);
    return Input(family, b_load, 0, Tile(family, a.tile.end(), columns),
                 a.table.end());
  }

  // The output stage reuses the LDS for a block of sums at a time, followed by
  // an offset and the edges of each row and each column, and each column's
  // bias. Integer sums have a scale too.
  constexpr int block_rows() const { return std::min(rows, 64); }
  constexpr int block_columns() const { return std::min(columns, 64); }
  static constexpr int kBlockPadding = 4;  // Words, against bank conflicts.
  constexpr int BlockBytes() const {
    return 4 * (block_rows() * block_columns() +
                kBlockPadding * std::max(block_rows(), block_columns()));
  }

  constexpr int LdsBytes(Family family) const {
    return std::max(
        B(family).table.end(),
        BlockBytes() + 4 * (2 * rows + (IsFloat(type) ? 3 : 4) * columns));
  }

  constexpr LdsTile Tile(Family family, int begin, int lines) const {
    return {begin, lines, StepChunks(family), !LoadsIntoLds(family)};
  }

  constexpr InputShape Input(Family family, Load load, int borders,
                             LdsTile tile, int table_begin) const {
    // Only chunks that may be moved need this coordinate. But B has no border,
    // so it always keeps it, to mark holes.
    const bool has_contiguous =
        (load != Load::kGather && !IsLarge()) || borders == 0;
    return {load, borders, IsLarge(), tile,
            KTable{table_begin, 1 + borders + has_contiguous,
                   StepEntries(family, load), TableSteps(family)}};
  }

  constexpr int StepEntries(Family family, Load load) const {
    return load == Load::kAlongK ? StepChunks(family) : StepElements(family);
  }

  // A thread fills at most one entry of each table.
  constexpr int TableSteps(Family family) const {
    const int entries =
        std::max(StepEntries(family, a_load), StepEntries(family, b_load));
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
inline constexpr int kReduceLoads = 16;  // That a thread has in flight.
inline constexpr int kReduceWords = kReduceThreads * kChunkBytes / 4;

}  // namespace kiln::gpu

#endif  // KILN_KERNELS_GPU_IGEMM_SHAPE_H_
