// A sweep (kiln/internal/traversal.h) on the GPU: one kernel for every formula
// and type.
//
// A workgroup takes a box of sets. Its threads form *teams*, and a team shares
// the elements of one set. A thread moves a quad at a time, which follows
// memory: it is four elements *along* a set, or one element of each of four
// sets, *across* them. The team then has those four sets.
//
// A set's elements are cut into *segments*, which a team goes through in up to
// 16 rounds of a quad for each member. For batch normalisation of 64 channels:
//
//                    a quad is     a workgroup has           a segment has
//   channels first   4 pixels      1 team of 256: 1 set      16,384 pixels
//   channels last    4 channels    16 teams of 16: 64 sets   256 pixels
//
// The order of a reduction:
//
//   1. A thread adds its quads of a segment in turn, and merges that into its
//      state for the *slice*, which is a range of segments.
//   2. The team merges its members as a tree.
//   3. Member i merges the slices i, i + the team's size, and so on.
//   4. The team merges those as a tree, and then, along a set, the four lanes.
//
// With few sets, each slice has its own workgroup, and the states of step 2 go
// through the workspace. Without one, a workgroup takes all the slices in turn.
// The order is the same, and so are the bits.

#ifndef KILN_KERNELS_GPU_OPS_SWEEP_H_
#define KILN_KERNELS_GPU_OPS_SWEEP_H_

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>

#include "kernels/gpu/device.h"
#include "kernels/gpu/family.h"
#include "kernels/gpu/indexing.h"
#include "kernels/gpu/math.h"
#include "kernels/gpu/ops/any_formula.h"
#include "kernels/gpu/ops/arguments.h"
#include "kernels/gpu/ops/blend.h"
#include "kernels/gpu/quad.h"
#include "kernels/gpu/registers.h"
#include "kernels/gpu/window.h"
#include "kiln/internal/traversal.h"

namespace kiln::gpu {

template <Family kFamily, DataType /*kAnyType*/>
class Sweep {
 public:
  using Arguments = SweepArguments;
  static constexpr int kThreads = kOpThreads;
  static constexpr int kLdsBytes = kSweepLdsBytes;

  static KILN_DEVICE void Run(const Arguments& arguments) {
    Sweep(arguments).RunStage();
  }

 private:
  using V = QuadMath::Value;
  using Fields = AnyFormula::Fields;
  using Quad = QuadAccess<kFamily>;
  static constexpr int kInputs = internal::Sweep::kInputs;
  // The loads of some rounds, as they arrive.
  using Batch = std::array<std::array<Chunk, kInputs>, kQuadsInFlight>;

  // Where the thread's quad is in one round, and how much of it exists.
  struct Spot {
    DimValues dims;
    int32_t count;
  };

  KILN_DEVICE explicit Sweep(const Arguments& arguments)
      : arguments_(arguments),
        formula_(arguments.formula, arguments.constants),
        is_across_(arguments.is_across != 0),
        team_size_(arguments.team_size),
        teams_(kThreads >> std::countr_zero<unsigned>(team_size_)),
        set_box_(arguments.set_boxes[WorkgroupX()]) {
    // Neighbouring threads take neighbouring memory.
    const unsigned fast = is_across_ ? teams_ : team_size_;
    const int low = Thread() & static_cast<int>(fast - 1);
    const int high = Thread() >> std::countr_zero(fast);
    team_ = is_across_ ? low : high;
    member_ = is_across_ ? high : low;
    Numbering sets = arguments.sets;
    sets.sizes = set_box_.sizes;
    const Place place = sets[is_across_ ? 4 * team_ : team_];
    const int32_t count =
        is_across_ ? sets.sizes.back() - place.dims.back() : 1;
    set_ = {place.dims, place.exists ? count : 0};
  }

  // A launch does one stage:
  //
  //   kAll            Steps 1 to 4, the results and the map. If the formula
  //                   does not reduce, it is just the map, of one slice.
  //   kReduceSlices   Steps 1 and 2 for one slice, which it saves.
  //   kMergeSlices    Steps 3 and 4, and the results. It saves the total after
  //                   the last slice.
  //   kMapSlices      Restores that total, and maps one slice.
  KILN_DEVICE void RunStage() const {
    const Arguments::Stage stage = arguments_.stage;
    const bool reduces = internal::Reduces(arguments_.formula);
    const bool has_all_slices = reduces && stage == Arguments::kAll;
    const int32_t slices = arguments_.slices;
    const int32_t first_slice = WorkgroupY();
    const int32_t end_slice = has_all_slices ? slices : first_slice + 1;
    const Fields start = formula_.Start(LoadParameters());

    Fields state = start;
    Batch batch = {};
    if (has_all_slices || stage == Arguments::kReduceSlices) {
      KILN_ROLLED for (int32_t i = first_slice; i < end_slice; ++i) {
        const Fields slice = MergeTeam(ReduceSlice(i, start, batch));
        if (!has_all_slices) return Save(i, slice);
        if ((i & (team_size_ - 1)) == member_) {
          state = formula_.Merge(state, slice);
        }
      }
    } else if (stage == Arguments::kMergeSlices) {
      KILN_ROLLED for (int32_t i = member_; i < slices; i += team_size_) {
        state = formula_.Merge(state, Restore(i));
      }
    } else if (stage == Arguments::kMapSlices && member_ == 0) {
      state = Restore(slices);
    }
    if (reduces && stage != Arguments::kMapSlices) {
      state = MergeLanes(slices > 1 ? MergeTeam(state) : state);
    }
    state = FromLeader(state);

    // Loading them again is cheaper than the registers that would keep them.
    const AnyFormula::Outcome outcome =
        formula_.Finish(state, LoadParameters());
    if (stage != Arguments::kMapSlices) StoreResults(outcome.results);
    if (stage == Arguments::kMergeSlices) return Save(slices, state);
    if (arguments_.output.kind == OpOperand::kAbsent) return;
    // A short set is still in the registers.
    const bool is_loaded = has_all_slices && arguments_.segments.count == 1 &&
                           arguments_.rounds <= kQuadsInFlight;
    KILN_ROLLED for (int32_t i = first_slice * arguments_.slice_segments;
                     i < EndOfSlice(end_slice - 1); ++i) {
      MapSegment(SegmentOf(i), outcome.coefficients, is_loaded, batch);
    }
  }

  KILN_DEVICE Boxes::Box SegmentOf(int32_t number) const {
    return OpaqueKernarg(arguments_.segments)[number];
  }

  KILN_DEVICE int32_t EndOfSlice(int32_t slice) const {
    return std::min((slice + 1) * arguments_.slice_segments,
                    int32_t{arguments_.segments.count});
  }

  // Step 1. It leaves the last loads in `batch`.
  KILN_DEVICE Fields ReduceSlice(int32_t slice, const Fields& start,
                                 Batch& batch) const {
    Fields total = start;
    KILN_ROLLED for (int32_t i = slice * arguments_.slice_segments;
                     i < EndOfSlice(slice); ++i) {
      Fields state = start;
      ForEachQuad(SegmentOf(i), /*is_loaded=*/false, batch,
                  [&](const Spot& spot, const Fields& inputs) {
                    const Fields added = formula_.Add(state, inputs);
                    const auto exists =
                        QuadMath::Integer{0, 1, 2, 3} < spot.count;
                    KILN_UNROLL for (size_t j = 0; j < state.size(); ++j) {
                      state[j] = exists ? added[j] : state[j];
                    }
                  });
      total = formula_.Merge(total, state);
    }
    return total;
  }

  KILN_DEVICE void MapSegment(const Boxes::Box& segment,
                              const Fields& coefficients, bool is_loaded,
                              Batch& batch) const {
    const SweepOperand& output = OpaqueKernarg(arguments_.output);
    const Buffer<kFamily> buffer = BufferOf(output, segment);
    ForEachQuad(segment, is_loaded, batch,
                [&](const Spot& spot, const Fields& inputs) {
                  StoreBlended(output, QuadAt(output, spot), buffer,
                               formula_.Map(coefficients, inputs));
                });
  }

  // Calls `visit(spot, inputs)` for each of the thread's rounds of a segment.
  template <typename Visitor>
  KILN_DEVICE void ForEachQuad(const Boxes::Box& segment, bool is_loaded,
                               Batch& batch, Visitor visit) const {
    KILN_ROLLED for (int32_t first = 0; first < arguments_.rounds;
                     first += kQuadsInFlight) {
      if (!is_loaded) Fetch(segment, first, batch);
      // Registers cannot be indexed, so each round in turn moves to the front.
      // After all of them, the batch is as it was.
      KILN_ROLLED for (int32_t round = first; round < first + kQuadsInFlight;
                       ++round) {
        const std::array<Chunk, kInputs> front = batch[0];
        KILN_UNROLL for (int i = 1; i < kQuadsInFlight; ++i) {
          batch[i - 1] = batch[i];
        }
        batch.back() = front;
        if (round >= arguments_.rounds) continue;
        const Spot spot = SpotOf(segment, round);
        visit(spot, Widen(segment, spot, front));
      }
    }
  }

  KILN_DEVICE void Fetch(const Boxes::Box& segment, int32_t first,
                         Batch& batch) const {
    std::array<Spot, kQuadsInFlight> spots;
    KILN_UNROLL for (int i = 0; i < kQuadsInFlight; ++i) {
      spots[i] = SpotOf(segment, first + i);
    }
    KILN_UNROLL for (int j = 0; j < kInputs; ++j) {
      const SweepOperand& input = OpaqueKernarg(arguments_.inputs[j]);
      if (input.kind != OpOperand::kInMemory) continue;
      const Buffer<kFamily> buffer = BufferOf(input, segment);
      KILN_UNROLL for (int i = 0; i < kQuadsInFlight; ++i) {
        batch[i][j] = QuadAt(input, spots[i]).Fetch(buffer);
      }
    }
  }

  KILN_DEVICE Fields Widen(const Boxes::Box& segment, const Spot& spot,
                           const std::array<Chunk, kInputs>& loaded) const {
    Fields inputs = {};
    KILN_UNROLL for (int j = 0; j < kInputs; ++j) {
      const SweepOperand& input = OpaqueKernarg(arguments_.inputs[j]);
      if (input.kind == OpOperand::kInMemory) {
        inputs[j] = QuadAt(input, spot).Widen(loaded[j]);
      } else if (input.kind == OpOperand::kPosition) {
        const auto first = static_cast<uint32_t>(input.placement.origin +
                                                 OffsetOf(input, segment));
        inputs[j] = std::bit_cast<V>(first + OffsetOf(input, spot) +
                                     Chunk{0, 1, 2, 3} * QuadStep(input));
      }
    }
    return inputs;
  }

  KILN_DEVICE Spot SpotOf(const Boxes::Box& segment, int32_t round) const {
    Numbering elements = OpaqueKernarg(arguments_.elements);
    elements.sizes = segment.sizes;
    const int32_t number = round * team_size_ + member_;
    const Place place = elements[is_across_ ? number : 4 * number];
    const int32_t count =
        is_across_ ? set_.count : segment.sizes.back() - place.dims.back();
    return {place.dims, place.exists && set_.count > 0 ? count : 0};
  }

  // Of a buffer in its tensor, and of a quad in its buffer.
  KILN_DEVICE uint64_t OffsetOf(const SweepOperand& operand,
                                const Boxes::Box& segment) const {
    return set_box_.Offset(operand.sets.box) +
           segment.Offset(operand.elements.box);
  }
  KILN_DEVICE uint32_t OffsetOf(const SweepOperand& operand,
                                const Spot& spot) const {
    return Dot(set_.dims, operand.sets.place) +
           Dot(spot.dims, operand.elements.place);
  }

  KILN_DEVICE Buffer<kFamily> BufferOf(const SweepOperand& operand,
                                       const Boxes::Box& segment) const {
    return Window<kFamily>::Of(operand.placement, 0, OffsetOf(operand, segment))
        .buffer();
  }

  KILN_DEVICE uint32_t QuadStep(const SweepOperand& operand) const {
    return (is_across_ ? operand.sets : operand.elements).place.back();
  }

  KILN_DEVICE Quad QuadAt(const SweepOperand& operand, const Spot& spot) const {
    return Quad::Strided(operand.type, OffsetOf(operand, spot),
                         QuadStep(operand), spot.count);
  }

  // Only a team's first member, its *leader*, touches parameters and results.
  KILN_DEVICE Quad LeadersQuad(const SweepOperand& operand) const {
    return QuadAt(operand, {{}, member_ == 0 ? set_.count : 0});
  }

  KILN_DEVICE Fields LoadParameters() const {
    Fields fields = {};
    KILN_UNROLL for (size_t i = 0; i < internal::Sweep::kParameters; ++i) {
      const SweepOperand& parameter = OpaqueKernarg(arguments_.parameters[i]);
      fields[i] = parameter.if_absent;
      if (parameter.kind == OpOperand::kAbsent) continue;
      const V loaded = LeadersQuad(parameter).Load(BufferOf(parameter, {}));
      fields[i] = is_across_ ? loaded : loaded.xxxx;
    }
    return FromLeader(fields);
  }

  KILN_DEVICE void StoreResults(Fields fields) const {
    KILN_ROLLED for (size_t i = 0; i < internal::Sweep::kResults; ++i) {
      const SweepOperand& result = arguments_.results[i];
      if (result.kind != OpOperand::kAbsent) {
        StoreBlended(result, LeadersQuad(result), BufferOf(result, {}),
                     fields[0]);
      }
      KILN_UNROLL for (size_t j = 1; j < fields.size(); ++j) {
        fields[j - 1] = fields[j];
      }
    }
  }

  // Each thread has a place for its fields in LDS. `members` says how far after
  // this thread another is in the team.
  KILN_DEVICE int AddressOf(int members, size_t field) const {
    const int thread = Thread() + members * (is_across_ ? teams_ : 1);
    return (static_cast<int>(field) * kThreads + thread) * kChunkBytes;
  }
  KILN_DEVICE void Publish(const Fields& fields) const {
    KILN_UNROLL for (size_t i = 0; i < fields.size(); ++i) {
      lds_.Write(AddressOf(0, i), fields[i]);
    }
  }
  KILN_DEVICE Fields Published(int members) const {
    Fields fields;
    KILN_UNROLL for (size_t i = 0; i < fields.size(); ++i) {
      fields[i] = lds_.Read<V>(AddressOf(members, i));
    }
    return fields;
  }

  KILN_DEVICE Fields FromLeader(const Fields& fields) const {
    if (member_ == 0) Publish(fields);
    Barrier();
    const Fields leaders = Published(-member_);
    Barrier();
    return leaders;
  }

  // In each turn, the upper half of the members that are left hand their states
  // to the lower half. Every member gets the result.
  KILN_DEVICE Fields MergeTeam(Fields state) const {
    KILN_ROLLED for (int half = team_size_ / 2; half > 0; half /= 2) {
      if (member_ >= half && member_ < 2 * half) Publish(state);
      Barrier();
      if (member_ < half) state = formula_.Merge(state, Published(half));
    }
    return FromLeader(state);
  }

  // Along a set, merges the lanes as (0 1) (2 3), and gives that in all four.
  KILN_DEVICE Fields MergeLanes(Fields state) const {
    KILN_ROLLED for (int turn = 0; turn < 2 && !is_across_; ++turn) {
      Fields odd;
      KILN_UNROLL for (size_t i = 0; i < state.size(); ++i) {
        odd[i] = state[i].ywyw;
        state[i] = state[i].xzxz;
      }
      state = formula_.Merge(state, odd);
    }
    return state;
  }

  // The workspace of this box of sets.
  KILN_DEVICE Buffer<kFamily> Workspace() const {
    const uint32_t bytes = (arguments_.slices + 1) * teams_ * kSweepStateBytes;
    return {arguments_.workspace + uint64_t{bytes} * WorkgroupX(), bytes};
  }
  KILN_DEVICE uint32_t SavedAt(int32_t slice, size_t field) const {
    return (slice * teams_ + team_) * kSweepStateBytes +
           static_cast<uint32_t>(field) * kChunkBytes;
  }
  KILN_DEVICE void Save(int32_t slice, const Fields& state) const {
    KILN_UNROLL for (size_t i = 0; i < state.size(); ++i) {
      Workspace().Store(member_ == 0 ? SavedAt(slice, i) : kMasked, state[i]);
    }
  }
  KILN_DEVICE Fields Restore(int32_t slice) const {
    Fields state;
    KILN_UNROLL for (size_t i = 0; i < state.size(); ++i) {
      state[i] = Workspace().template Load<V>(SavedAt(slice, i));
    }
    return state;
  }

  const Arguments& arguments_;
  const Lds lds_ = Lds::Declare<Sweep>();
  const AnyFormula formula_;
  const bool is_across_;
  const int team_size_;
  const int teams_;
  const Boxes::Box set_box_;
  int team_;
  int member_;
  Spot set_;  // The team's sets, in their box.
};

}  // namespace kiln::gpu

#endif  // KILN_KERNELS_GPU_OPS_SWEEP_H_
