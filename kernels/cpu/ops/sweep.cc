#include "kernels/cpu/ops/sweep.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <utility>

#include "kernels/cpu/box.h"
#include "kernels/cpu/copy_box.h"
#include "kernels/cpu/instruction_sets.h"
#include "kernels/cpu/kernel_set.h"
#include "kernels/cpu/op_kernels.h"
#include "kernels/cpu/ops/operand.h"
#include "kernels/cpu/ops/sweep_cut.h"
#include "kernels/cpu/scratch.h"
#include "kiln/internal/traversal.h"

namespace kiln::cpu {
namespace {

using internal::Sweep;

constexpr size_t kLastAxis = kAxes - 1;

// The one stride by which a box moves along the axes of `range`. There is none
// if it moves along two. If it does not move, any will do, and it is 1.
std::optional<int64_t> OnlyStride(const PerAxis& sizes, const PerAxis& strides,
                                  Range range = {0, kAxes}) {
  std::optional<int64_t> stride;
  for (int64_t i = range.begin; i < range.end; ++i) {
    if (sizes[i] == 1) continue;
    if (stride.has_value()) return std::nullopt;
    stride = strides[i];
  }
  return stride.value_or(1);
}

int64_t OffsetOf(const Operand& operand, const Box& sets, const Box& block) {
  return Dot(sets.begin, operand.set_strides) +
         Dot(block.begin, operand.strides);
}

// A table's entries for a group's sets.
CopyLoops TableLoops(const Operand& operand, const Box& sets) {
  CopyLoops loops;
  loops.Add(sets.size, operand.set_strides, Pitches(sets.size, kAxisOrder));
  return loops;
}

int64_t FirstBranch(int64_t leaves) {
  return static_cast<int64_t>(std::bit_floor<uint64_t>(leaves - 1));
}

}  // namespace

SweepLoops::SweepLoops(const KernelSet& kernels, const Sweep& sweep)
    : SweepLoops(kernels, sweep, SweepCut(sweep)) {}

SweepLoops::SweepLoops(const KernelSet& kernels, const Sweep& sweep,
                       const SweepCut& cut)
    : kernels_(kernels),
      sweep_(sweep),
      is_along_(cut.is_along),
      is_in_halves_(cut.is_in_halves),
      first_lane_axis_(cut.first_lane_axis),
      groups_({.size = sweep.set_lengths}, cut.group),
      blocks_({.size = sweep.lengths}, cut.block) {
  const DataType type =
      sweep.inputs[0].exists() ? sweep.inputs[0].type : sweep.output.type;
  const SweepKernels::OfSheets& own =
      kernels.ops()
          .sweeps[static_cast<size_t>(sweep.formula)]
          .along[internal::IndexOf(type)];
  const bool is_compiled = own.reduce != nullptr || own.map != nullptr;
  if (!is_compiled || !TakeInPlace(type)) TakeInPlace(DataType::kFp32);
}

bool SweepLoops::TakeInPlace(DataType type) {
  direct_type_ = type;
  output_in_place_ = StridesInPlace(sweep_.output);
  bool takes_all = output_in_place_.has_value() || !sweep_.output.exists();
  for (size_t i = 0; i < Sweep::kInputs; ++i) {
    inputs_in_place_[i] = StridesInPlace(sweep_.inputs[i]);
    takes_all &= inputs_in_place_[i].has_value() || !sweep_.inputs[i].exists();
  }
  return takes_all;
}

SweepLoops::InPlace SweepLoops::StridesInPlace(const Operand& operand) const {
  if (!SuitsDirectType(operand, direct_type_)) return std::nullopt;
  const auto edge = static_cast<int64_t>(is_along_ ? first_lane_axis_ : kAxes);
  const auto sets = OnlyStride(groups_.part(), operand.set_strides);
  const auto rows = OnlyStride(blocks_.part(), operand.strides, {0, edge});
  const auto lanes =
      is_along_ ? OnlyStride(blocks_.part(), operand.strides, {edge, kAxes})
                : sets;
  if (!sets.has_value() || !rows.has_value() || lanes != 1) return std::nullopt;
  return std::array{*sets, *rows};
}

// To a sheet with no gaps.
CopyLoops SweepLoops::LoopsOf(const Operand& operand, const Box& sets,
                              const Box& block) const {
  PerAxis set_pitches = Pitches(sets.size, kAxisOrder);
  PerAxis pitches = Pitches(block.size, kAxisOrder);
  for (int64_t& pitch : is_along_ ? set_pitches : pitches) {
    pitch *= Volume(is_along_ ? block.size : sets.size);
  }
  CopyLoops loops;
  loops.Add(sets.size, operand.set_strides, set_pitches);
  loops.Add(block.size, operand.strides, pitches);
  return loops;
}

// One formula, on one group.
class SweepLoops::Task {
 public:
  Task(const SweepLoops& loops, int64_t group, Scratch& scratch)
      : loops_(loops),
        kernels_(loops.kernels_),
        sweep_(loops.sweep_),
        sets_(loops.groups_[group]),
        formula_(&kernels_.ops().sweeps[static_cast<size_t>(sweep_.formula)]) {
    Arena arena(scratch);
    for (Word** table : {&parameters_, &results_, &coefficients_}) {
      *table = arena.Take(kTableWords);
    }
    for (Word*& input : inputs_) input = arena.Take(kMaxSheetWords + 1);
    output_ = arena.Take(kMaxSheetWords + 1);
    spare_ = arena.Take(2 * kMaxSheetWords);
    // Each block gets the room of a whole one, which at most doubles the words.
    kept_ = arena.Take(loops.is_in_halves_ ? 2 * kMaxGroupWords : 0);
    states_ = arena.Take(0);
  }

  void Run(Range blocks) {
    LoadParameters();
    if (Reduces(sweep_.formula)) Reduce(blocks, states_);
    Finish(states_, coefficients_);
    Map(blocks, coefficients_);
  }

  void RunHalves(Range blocks) {
    for (const Half half : {Half::kFirst, Half::kSecond}) {
      half_ = half;
      formula_ = &kernels_.ops().softmax_halves[half == Half::kFirst ? 0 : 1];
      loaded_block_ = -1;
      Run(blocks);
    }
  }

  void ReduceSlice(Range blocks, Word* states) {
    LoadParameters();
    Reduce(blocks, states_);
    for (int64_t i = 0; i < formula_->state_fields; ++i) {
      std::copy_n(states_ + i * kTablePitch, StateEntries(),
                  states + i * kTablePitch);
    }
  }

  void MergeSlices(int64_t slices, Word* tables) const {
    LoadParameters();
    MergeTables(slices, tables);
    Finish(tables, tables);
  }

  void Map(Range blocks, const Word* coefficients) {
    const Operand& output = sweep_.output;
    for (int64_t i = blocks.begin; i < blocks.end && output.exists(); ++i) {
      Load(i);
      of_sheets().map(sweep_.constants, sheet_, coefficients);
      if (sheet_.output.first != output_) continue;
      StoreOperand(kernels_,
                   std::span(output_, Volume(sets_.size) * Volume(block_.size)),
                   output, OffsetOf(output, sets_, block_),
                   loops_.LoopsOf(output, sets_, block_), spare_);
    }
  }

 private:
  // The first half writes to `kept_`, and the second reads from there.
  enum class Half : uint8_t { kNeither, kFirst, kSecond };

  int64_t StateEntries() const {
    return Volume(sets_.size) * (loops_.is_along_ ? kMaxLanes : 1);
  }
  const SweepKernels::OfSheets& of_sheets() const {
    return (loops_.is_along_
                ? formula_->along
                : formula_->across)[internal::IndexOf(loops_.direct_type_)];
  }

  // Makes `sheet_` that of a block. A group's only block is loaded just once.
  void Load(int64_t number) {
    if (std::exchange(loaded_block_, number) == number) return;
    block_ = loops_.blocks_[number];
    const int64_t sets = Volume(sets_.size);
    const int64_t elements = Volume(block_.size);
    sheet_.planes = loops_.is_along_ ? sets : 1;
    if (loops_.is_along_) {
      sheet_.lanes =
          loops_.first_lane_axis_ == kLastAxis ? block_.size.back() : elements;
      sheet_.rows = elements / sheet_.lanes;
    } else {
      sheet_.lanes = sets;
      sheet_.rows = elements;
    }
    const auto kept = [&] {
      return Packed(kept_ + number * sets * Volume(loops_.blocks_.part()));
    };
    sheet_.output =
        half_ == Half::kFirst
            ? kept()
            : PlaceOf(sweep_.output, loops_.output_in_place_, output_);
    if (half_ == Half::kSecond) {
      sheet_.inputs[0] = kept();
      return;
    }
    for (size_t i = 0; i < Sweep::kInputs; ++i) {
      const Operand& input = sweep_.inputs[i];
      const InPlace& in_place = loops_.inputs_in_place_[i];
      // A micro-kernel loads every input of its formula, so the first stands in
      // for an absent one. An activation's gradient ignores it. An extreme with
      // no indexes takes it as the position, which only decides between equal
      // keys: +0 and -0.
      sheet_.inputs[i] = i > 0 && !input.exists()
                             ? sheet_.inputs[0]
                             : PlaceOf(input, in_place, inputs_[i]);
      if (input.exists() && !in_place.has_value()) {
        LoadOperand(kernels_, input, OffsetOf(input, sets_, block_),
                    loops_.LoopsOf(input, sets_, block_), inputs_[i]);
      }
    }
  }

  Sheet::Place Packed(Word* buffer) const {
    return {buffer, sheet_.rows * sheet_.lanes, sheet_.lanes};
  }

  Sheet::Place PlaceOf(const Operand& operand, const InPlace& in_place,
                       Word* buffer) const {
    if (!in_place.has_value()) return Packed(buffer);
    return {AddressOf(operand, OffsetOf(operand, sets_, block_)),
            (*in_place)[0], (*in_place)[1]};
  }

  void LoadParameters() const {
    for (int64_t i = 0; i < formula_->parameter_fields; ++i) {
      const Operand& parameter = sweep_.parameters[i];
      Word* const field = parameters_ + i * kTablePitch;
      if (parameter.exists()) {
        LoadOperand(kernels_, parameter, OffsetOf(parameter, sets_, {}),
                    TableLoops(parameter, sets_), field);
      } else {
        std::fill_n(field, Volume(sets_.size),
                    std::bit_cast<Word>(parameter.if_absent));
      }
    }
  }

  // It uses the tables that follow `states` too.
  void Reduce(Range blocks, Word* states) {
    if (blocks.count() == 1) {
      Load(blocks.begin);
      return of_sheets().reduce(sweep_.constants, sheet_, parameters_, states);
    }
    const int64_t middle = blocks.begin + FirstBranch(blocks.count());
    Word* const later = states + kTableWords;
    Reduce({blocks.begin, middle}, states);
    Reduce({middle, blocks.end}, later);
    formula_->merge(sweep_.constants, later, StateEntries(), states);
  }

  void MergeTables(int64_t count, Word* tables) const {
    if (count == 1) return;
    const int64_t first = FirstBranch(count);
    Word* const later = tables + first * kTableWords;
    MergeTables(first, tables);
    MergeTables(count - first, later);
    formula_->merge(sweep_.constants, later, StateEntries(), tables);
  }

  // Writes the results, and finds the coefficients.
  void Finish(Word* states, Word* coefficients) const {
    const int64_t count = Volume(sets_.size);
    if (loops_.is_along_ && Reduces(sweep_.formula)) {
      formula_->merge_lanes(sweep_.constants, count, states);
    }
    formula_->finish(sweep_.constants, states, parameters_, count, results_,
                     coefficients);
    for (size_t i = 0; i < Sweep::kResults; ++i) {
      const Operand& result = sweep_.results[i];
      if (!result.exists()) continue;
      StoreOperand(kernels_, std::span(results_ + i * kTablePitch, count),
                   result, OffsetOf(result, sets_, {}),
                   TableLoops(result, sets_), spare_);
    }
  }

  const SweepLoops& loops_;
  const KernelSet& kernels_;
  const Sweep& sweep_;
  const Box sets_;
  const SweepKernels* formula_;
  Half half_ = Half::kNeither;

  int64_t loaded_block_ = -1;
  Box block_;
  Sheet sheet_;

  // In the scratch.
  Word* parameters_;
  Word* results_;
  Word* coefficients_;
  std::array<Word*, Sweep::kInputs> inputs_;
  Word* output_;
  Word* spare_;
  Word* kept_;
  Word* states_;  // A table for each level of the tree.
};

void SweepLoops::Run(int64_t group, Range blocks, Scratch& scratch) const {
  Task task(*this, group, scratch);
  return is_in_halves_ ? task.RunHalves(blocks) : task.Run(blocks);
}

void SweepLoops::ReduceSlice(int64_t group, Range blocks, Word* states,
                             Scratch& scratch) const {
  Task(*this, group, scratch).ReduceSlice(blocks, states);
}

void SweepLoops::MergeSlices(int64_t group, int64_t slices, Word* tables,
                             Scratch& scratch) const {
  Task(*this, group, scratch).MergeSlices(slices, tables);
}

void SweepLoops::Map(int64_t group, Range blocks, const Word* coefficients,
                     Scratch& scratch) const {
  Task(*this, group, scratch).Map(blocks, coefficients);
}

}  // namespace kiln::cpu
