// The part of A that one block of rows and one block of K read.
//
// A patch is a small tensor of words, with the padding written out as zeros.
// Footprints that overlap in A overlap in the patch, so an element is copied
// once where im2col would copy it for every tap; each tap is then an offset.
//
// On each axis one index leads, and takes neighbouring *positions*. That is the
// index in the lanes, or else the longer of the row and k. The other index may
// fall between those positions, and then needs further *sections*. Here the
// rows lead, with 4 outputs and 3 taps, for which im2col would copy 12:
//
//   stride  coordinates of A in each section     taps 0, 1 and 2 start at
//   1       0 1 2 3 4 5                          0, 1, 2
//   2       0 2 4 6 8 | 1 3 5 7 9                0, 5, 1
//   8       0 8 16 24 | 1 9 17 25 | 2 10 18 26   0, 4, 8
//
// So a vector can load neighbouring rows at any stride, and a patch is never
// much larger than rows * k. If neither index is in the lanes, the sections are
// interleaved in A's own order, which makes the copy contiguous.

#ifndef KILN_KERNELS_CPU_IGEMM_PATCH_H_
#define KILN_KERNELS_CPU_IGEMM_PATCH_H_

#include <array>
#include <cstddef>
#include <cstdint>

#include "kernels/correlation.h"
#include "kernels/cpu/box.h"
#include "kernels/cpu/copy_box.h"
#include "kernels/cpu/igemm/gemm.h"
#include "kernels/cpu/kernel_set.h"

namespace kiln::cpu {

// Whether micro-kernels read A where it lies, so that there is no copy.
bool ReadsAInPlace(const Gemm& gemm, DataType type, int64_t lanes);

// Where the words of a patch are. It is made for a task's largest block, and
// serves the smaller ones too.
class PatchLayout {
 public:
  PatchLayout(const Gemm& gemm, DataType type, int64_t lanes,
              const PerAxis& rows, const PerAxis& k, int64_t groups);

  bool is_in_place() const { return is_in_place_; }
  int64_t words() const { return words_; }

  // A word is at the sum of these over the axes, with the row, k and the group
  // counted from the beginning of the block.
  int64_t RowOffset(size_t axis, int64_t row) const {
    return rows_[axis].At(row);
  }
  int64_t KOffset(size_t axis, int64_t k) const { return k_[axis].At(k); }
  int64_t group_pitch() const { return group_pitch_; }

 private:
  friend class Patch;

  // The positions or the sections of an axis.
  struct Level {
    int64_t count = 1;
    int64_t step = 0;   // In A's coordinate.
    int64_t pitch = 0;  // In words.
  };

  struct Axis {
    Level positions;
    Level sections;
    bool k_leads = false;
    // The positions that the other index moves after it has been through all
    // the sections.
    int64_t move = 0;
    // How far the first position is below the first row's first tap, which it
    // is if the taps descend.
    int64_t reach_back = 0;
  };

  // Index i is at first + i % period * inner + i / period * outer.
  struct IndexMap {
    int64_t At(int64_t i) const {
      return first + (period == 1 ? i * outer
                                  : i % period * inner + i / period * outer);
    }

    int64_t outer = 0;
    int64_t period = 1;
    int64_t inner = 0;
    int64_t first = 0;
  };

  static Axis LayOutAxis(const Gemm& gemm, size_t axis, int64_t rows,
                         int64_t k);
  void SetPitches(const Gemm& gemm, int64_t lanes, int64_t groups);
  void MapIndexes(size_t i);

  bool is_in_place_;
  std::array<Axis, kAxes> axes_;
  std::array<IndexMap, kAxes> rows_;
  std::array<IndexMap, kAxes> k_;
  int64_t group_pitch_ = 0;
  int64_t words_ = 0;
};

// The patch of one block after another, in one buffer.
class Patch {
 public:
  // `buffer` has the layout's words.
  Patch(const KernelSet& kernels, const Gemm& gemm, const PatchLayout& layout,
        Elements a, Word* buffer)
      : kernels_(kernels),
        gemm_(gemm),
        layout_(layout),
        a_(a),
        buffer_(buffer) {}

  // The layout's offsets count from words[origin], which may be in the padding
  // and so outside the tensor.
  struct Origin {
    const Word* words;
    int64_t origin;
  };

  // Requires boxes that are not empty.
  Origin Load(const Box& rows, const Box& k, Range groups);

 private:
  struct Walk;

  void WriteZeros(const Box& rows, const Box& k, const PerAxis& lowest);
  void CopyInside(Walk& walk, size_t axis, int64_t element, int64_t word) const;

  const KernelSet& kernels_;
  const Gemm& gemm_;
  const PatchLayout& layout_;
  const Elements a_;
  Word* const buffer_;
  bool is_first_ = true;
  // If `has_zeros_`, the buffer holds zeros outside these coordinates, which
  // count from its first position.
  bool has_zeros_ = false;
  std::array<Range, kAxes> copied_ = {};
};

}  // namespace kiln::cpu

#endif  // KILN_KERNELS_CPU_IGEMM_PATCH_H_
