// A sweep (kiln/internal/traversal.h) on the CPU.
//
// The sets are cut into *groups*, and the elements of a set into *blocks*. One
// block of one group is a Sheet, which fits the cache. Micro-kernels take
// floats where they lie, if their lanes are neighbours. Anything else is copied
// to the scratch, and so widened or transposed.
//
// The order of a reduction: each block starts afresh, and takes its rows in
// order. The blocks are merged as a tree, whose first branch always has the
// largest power of two that leaves something for the second. Seven blocks give
//
//   ((0 1) (2 3)) ((4 5) 6)
//
// and last come the lanes, if they ran along the set. The blocks follow from
// the lengths and strides alone. Threads may take *slices* of any power of two
// of them, since those are whole branches of the same tree.

#ifndef KILN_KERNELS_CPU_OPS_SWEEP_H_
#define KILN_KERNELS_CPU_OPS_SWEEP_H_

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>

#include "kernels/cpu/box.h"
#include "kernels/cpu/copy_box.h"
#include "kernels/cpu/kernel_set.h"
#include "kernels/cpu/op_kernels.h"
#include "kernels/cpu/ops/sweep_cut.h"
#include "kernels/cpu/scratch.h"
#include "kiln/internal/traversal.h"

namespace kiln::cpu {

class SweepLoops {
 public:
  // The words at the start of a Scratch that these functions may use. Under
  // half are buffers, and the rest is a table for each level of the tree.
  static constexpr int64_t kScratchWords = 128 * kTableWords;

  SweepLoops(const KernelSet& kernels, const internal::Sweep& sweep);

  int64_t groups() const { return groups_.count(); }
  int64_t blocks() const { return blocks_.count(); }

  // Whether Run must be given all the blocks, and the steps below cannot be
  // used.
  bool is_in_halves() const { return is_in_halves_; }

  // Does all of the sweep for one group. If the formula does not reduce, it may
  // be just some of the blocks.
  void Run(int64_t group, Range blocks, Scratch& scratch) const;

  // The same in three steps, for a group that several threads share. The first
  // leaves a slice's table of states at `states`.
  void ReduceSlice(int64_t group, Range blocks, Word* states,
                   Scratch& scratch) const;
  // Takes those tables, one after another. It writes the results, and leaves
  // the coefficients in the first table.
  void MergeSlices(int64_t group, int64_t slices, Word* tables,
                   Scratch& scratch) const;
  void Map(int64_t group, Range blocks, const Word* coefficients,
           Scratch& scratch) const;

 private:
  class Task;
  // An operand's strides between planes and between rows, if micro-kernels can
  // take it where it lies.
  using InPlace = std::optional<std::array<int64_t, 2>>;

  SweepLoops(const KernelSet& kernels, const internal::Sweep& sweep,
             const SweepCut& cut);

  // Sets the last three members, and says whether all operands are in place.
  bool TakeInPlace(DataType type);
  InPlace StridesInPlace(const internal::Operand& operand) const;
  CopyLoops LoopsOf(const internal::Operand& operand, const Box& sets,
                    const Box& block) const;

  const KernelSet& kernels_;
  const internal::Sweep& sweep_;
  const bool is_along_;
  const bool is_in_halves_;  // See kernels/ops/softmax_halves.h.
  // Along a set, the lanes take a block's axes from this one on.
  const size_t first_lane_axis_;
  const Tiling groups_;
  const Tiling blocks_;
  DataType direct_type_;  // The micro-kernels'.
  std::array<InPlace, internal::Sweep::kInputs> inputs_in_place_;
  InPlace output_in_place_;
};

}  // namespace kiln::cpu

#endif  // KILN_KERNELS_CPU_OPS_SWEEP_H_
