// The times of the work that both algorithms do: micro-kernels, copies,
// and reaching tensors in memory.

#ifndef KILN_LIB_CPU_MODEL_TALLY_H_
#define KILN_LIB_CPU_MODEL_TALLY_H_

#include <algorithm>
#include <bit>
#include <cstdint>

#include "kernels/cpu/box.h"
#include "kernels/cpu/instruction_sets.h"
#include "kernels/cpu/kernel_set.h"
#include "lib/cpu/model/costs.h"

namespace kiln::cpu {

// The model takes the caches to be no larger than those of most servers.
inline constexpr int64_t kL1Words = 8 * int64_t{1024};
inline constexpr int64_t kL2Words = 256 * int64_t{1024};

// Micro-kernels that cover `rows` by `vectors`.
struct TileWork {
  // In one step.
  int64_t row_loads() const { return rows * panels; }
  int64_t vector_loads() const { return vectors * row_tiles; }

  int64_t rows;
  int64_t vectors;
  int64_t row_tiles;
  int64_t panels;
};

// What one pass copies between a tensor and words.
struct CopyWork {
  int64_t words;
  // How many neighbours there are in the tensor, and among the words.
  int64_t tensor_length;
  int64_t word_length;
  bool transposes;  // They lie along different loops.
};

// From a tensor, or to one.
enum class Way : uint8_t { kIn, kOut };

class Tally {
 public:
  Tally(const Costs& costs, int64_t lanes)
      : costs_(costs),
        lanes_(lanes),
        lane_bits_(std::countr_zero<uint64_t>(lanes)) {}

  int64_t lanes() const { return lanes_; }
  int64_t Vectors(int64_t words) const {
    return (words + lanes_ - 1) >> lane_bits_;
  }

  // Counts are those of one block, and so are small.
  int64_t Time(Term term, int64_t count) const { return costs_[term] * count; }

  // One step of these micro-kernels, apart from where their operands are.
  int64_t StepTime(const TileWork& work) const {
    // Two multiply-adds start in a cycle and take four. A step also loads its
    // offsets and an address to prefetch.
    const int64_t tiles = work.row_tiles * work.panels;
    const int64_t multiplies = work.rows * work.vectors;
    const int64_t loads = work.row_loads() + work.vector_loads() + 2 * tiles;
    return Time(kMultiply, multiplies) + Time(kTileStep, tiles) +
           Time(kIdleSlot,
                std::max({multiplies, loads, 8 * tiles}) - multiplies);
  }

  // Starting and finishing them.
  int64_t TileTime(const TileWork& work) const {
    return Time(kTile, work.row_tiles * work.panels) +
           Time(kTileVector, work.rows * work.vectors);
  }

  // It follows the cases of kernels/cpu/vector/move.h. `narrow` is what a
  // vector of the tensor costs extra.
  int64_t CopyTime(const CopyWork& work, int64_t narrow) const {
    if (!work.transposes) {
      const int64_t length = std::min(work.tensor_length, work.word_length);
      const int64_t lines = DivideRoundingUp(work.words, length);
      return lines *
             (costs_[kLine] + Vectors(length) * (costs_[kLineVector] + narrow));
    }
    const auto [least, most] =
        std::minmax(work.tensor_length, work.word_length);
    if (most >= lanes_ && least < lanes_ && least > 1 &&
        (least <= 4 || least == 8)) {
      return Vectors(work.words) * (costs_[kWovenVector] + narrow);
    }
    if (std::min(least, lanes_) * std::min(most, lanes_) < 3 * lanes_) {
      return work.words * (costs_[kSingleWord] + narrow);
    }
    const int64_t squares = DivideRoundingUp(work.words, least * most) *
                            Vectors(least) * Vectors(most);
    return squares * (costs_[least < lanes_ ? kPartialSquare : kSquare] +
                      lanes_ * narrow);
  }

  // Reaching `bytes` of a tensor, in contiguous ranges of `range_bytes`.
  int64_t MemoryTime(int64_t bytes, int64_t range_bytes, Count tensor_bytes,
                     Way way) const {
    const int64_t lines =
        bytes / kCacheLineBytes + DivideRoundingUp(bytes, range_bytes);
    if (tensor_bytes <= Count{kL2Words} * sizeof(Word)) {
      return Time(kNearLine, lines);
    }
    return Time(way == Way::kIn ? kFarLine : kFarOutputLine, lines);
  }

  // Writing and reading `words` of buffers, which take `footprint` in all.
  int64_t BufferTime(int64_t words, int64_t footprint) const {
    const int64_t lines = words / kCacheLineWords;
    return Time(kLineInL2, footprint > kL1Words ? lines : 0) +
           Time(kLineInL3,
                lines *
                    std::clamp<int64_t>(footprint * 4 / kL2Words - 3, 0, 8) /
                    4);
  }

 private:
  const Costs& costs_;
  const int64_t lanes_;
  const int lane_bits_;
};

}  // namespace kiln::cpu

#endif  // KILN_LIB_CPU_MODEL_TALLY_H_
