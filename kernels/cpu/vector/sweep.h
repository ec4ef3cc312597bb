// The micro-kernels of a sweep, for any formula. See SweepKernels for their
// contracts.

#ifndef KILN_KERNELS_CPU_VECTOR_SWEEP_H_
#define KILN_KERNELS_CPU_VECTOR_SWEEP_H_

#include <algorithm>
#include <cstdint>

#include "hwy/highway.h"
#include "kernels/cpu/instruction_sets.h"
#include "kernels/cpu/kernel_set.h"
#include "kernels/cpu/op_kernels.h"
#include "kernels/cpu/vector/math.h"
#include "kernels/cpu/vector/sides.h"
#include "kernels/cpu/vector/table.h"
#include "kiln/internal/traversal.h"

HWY_BEFORE_NAMESPACE();
namespace kiln::cpu::HWY_NAMESPACE {

// Each half of a softmax has words on one side, whatever the type of the other.
template <typename Formula, bool kReadsWords = false, bool kWritesWords = false>
class SweepKernel {
 public:
  static constexpr SweepKernels Kernels() {
    SweepKernels made = {};
    made.parameter_fields = Parameters::kFields;
    made.state_fields = States::kFields;
    made.finish = Finish;
    static_assert(internal::Reduces(Formula::kId) == (States::kFields > 0));
    if constexpr (States::kFields > 0) {
      made.merge = Merge;
      made.merge_lanes = MergeLanes;
    }
    Math::ForEachDirectType([&]<DataType kType> {
      constexpr DataType kIn = kReadsWords ? DataType::kFp32 : kType;
      constexpr DataType kOut = kWritesWords ? DataType::kFp32 : kType;
      SweepKernels::OfSheets& along = made.along[internal::IndexOf(kType)];
      SweepKernels::OfSheets& across = made.across[internal::IndexOf(kType)];
      if constexpr (States::kFields > 0) {
        along.reduce = ReduceAlong<kIn>;
        across.reduce = ReduceAcross<kIn>;
      }
      if constexpr (kernels::Maps<Formula>) {
        along.map = MapAlong<kIn, kOut>;
        across.map = MapAcross<kIn, kOut>;
      }
    });
    return made;
  }

 private:
  using V = Math::Value;
  using State = Formula::State;
  using States = TableOf<State>;
  using Parameters = TableOf<typename Formula::Parameters>;
  using Coefficients = TableOf<typename Formula::Coefficients>;
  static constexpr int64_t kLanes = Math::kLanes;
  // Across sets, a reduction takes this many rows side by side. More would load
  // the states less often, but would defeat the hardware's prefetch.
  static constexpr int64_t kRowsAtOnce = 4;

  static HWY_INLINE int64_t At(const Sheet::Place& place, int64_t plane,
                               int64_t row, int64_t lane) {
    return plane * place.plane_stride + row * place.row_stride + lane;
  }

  template <DataType kIn, typename Count>
  static HWY_INLINE Formula::Inputs Load(const Sheet& sheet, int64_t plane,
                                         int64_t row, int64_t lane,
                                         Count count) {
    return TableOf<typename Formula::Inputs>::Make(
        [&](int64_t i) KILN_VECTOR_LAMBDA {
          return Math::LoadElements<kIn>(sheet.inputs[i].first,
                                         At(sheet.inputs[i], plane, row, lane),
                                         count);
        });
  }

  // The first `count` lanes of `a`, and the others of `b`.
  static HWY_INLINE State FirstOf(int64_t count, const State& a,
                                  const State& b) {
    const auto mask = hn::FirstN(Math::Tag(), count);
    const auto first = States::FieldsOf(a);
    const auto second = States::FieldsOf(b);
    return States::Make([&](int64_t i) KILN_VECTOR_LAMBDA -> V {
      return hn::IfThenElse(mask, hn::Vec<Math::Tag>{first[i]},
                            hn::Vec<Math::Tag>{second[i]})
          .raw;
    });
  }

  // The sheets are copied, so that no store can seem to change them.

  template <DataType kIn>
  static void ReduceAlong(Constants k, const Sheet& given,
                          const Word* parameters, Word* states) {
    const Sheet sheet = given;
    for (int64_t set = 0; set < sheet.planes; ++set) {
      // A narrow vector goes through the rows once for each part of the lanes.
      HWY_UNROLL(1)
      for (int64_t part = 0; part < kMaxLanes; part += kLanes) {
        State state = Formula::Start(Parameters::Broadcast(parameters + set));
        for (int64_t row = 0; row < sheet.rows; ++row) {
          int64_t lane = part;
          HWY_UNROLL(1)
          for (; lane + kLanes <= sheet.lanes; lane += kMaxLanes) {
            state = Formula::Add(k, state,
                                 Load<kIn>(sheet, set, row, lane, Whole()));
          }
          if (const int64_t rest = sheet.lanes - lane; rest > 0) {
            state = FirstOf(
                rest,
                Formula::Add(k, state, Load<kIn>(sheet, set, row, lane, rest)),
                state);
          }
        }
        States::Store(state, states + set * kMaxLanes + part);
      }
    }
  }

  template <DataType kIn>
  static void ReduceAcross(Constants k, const Sheet& given,
                           const Word* parameters, Word* states) {
    const Sheet sheet = given;
    for (int64_t top = 0; top < sheet.rows; top += kRowsAtOnce) {
      const int64_t end = std::min(top + kRowsAtOnce, sheet.rows);
      ForEachVector(sheet.lanes, [&](int64_t set,
                                     auto count) KILN_VECTOR_LAMBDA {
        State state = top == 0
                          ? Formula::Start(Parameters::Load(parameters + set))
                          : States::Load(states + set);
        HWY_UNROLL(1)
        for (int64_t row = top; row < end; ++row) {
          state = Formula::Add(k, state, Load<kIn>(sheet, 0, row, set, count));
        }
        States::Store(state, states + set);
      });
    }
  }

  static void Merge(Constants k, const Word* later, int64_t count,
                    Word* states) {
    HWY_UNROLL(1)
    for (int64_t i = 0; i < count; i += kLanes) {
      States::Store(
          Formula::Merge(k, States::Load(states + i), States::Load(later + i)),
          states + i);
    }
  }

  // Each turn merges the entries 0 and 1, 2 and 3 and so on, which halves them.
  static void MergeLanes(Constants k, int64_t sets, Word* states) {
    HWY_UNROLL(1)
    for (int64_t count = sets * kMaxLanes / 2; count >= sets; count /= 2) {
      HWY_UNROLL(1)
      for (int64_t i = 0; i < count; i += kLanes) {
        const auto load = [&](int64_t field, int half) KILN_VECTOR_LAMBDA {
          return hn::Vec<Math::Tag>{
              Math::Load(states + field * kTablePitch + 2 * i + half * kLanes)};
        };
        const State even =
            States::Make([&](int64_t field) KILN_VECTOR_LAMBDA -> V {
              return hn::ConcatEven(Math::Tag(), load(field, 1), load(field, 0))
                  .raw;
            });
        const State odd = States::Make([&](int64_t field) KILN_VECTOR_LAMBDA
                                       -> V {
          return hn::ConcatOdd(Math::Tag(), load(field, 1), load(field, 0)).raw;
        });
        States::Store(Formula::Merge(k, even, odd), states + i);
      }
    }
  }

  static void Finish(Constants k, const Word* states, const Word* parameters,
                     int64_t sets, Word* results, Word* coefficients) {
    HWY_UNROLL(1)
    for (int64_t i = 0; i < sets; i += kLanes) {
      const State state = States::Load(states + i);
      const auto given = Parameters::Load(parameters + i);
      TableOf<typename Formula::Results>::Store(
          Formula::Summarize(k, state, given), results + i);
      Coefficients::Store(Formula::Prepare(k, state, given), coefficients + i);
    }
  }

  template <DataType kIn, DataType kOut, typename Count>
  static HWY_INLINE void MapVector(const Constants& k, const Sheet& sheet,
                                   const Formula::Coefficients& set,
                                   int64_t plane, int64_t row, int64_t lane,
                                   Count count) {
    const V y = Formula::Map(k, set, Load<kIn>(sheet, plane, row, lane, count));
    Math::StoreElements<kOut>(y, sheet.output.first,
                              At(sheet.output, plane, row, lane), count);
  }

  template <DataType kIn, DataType kOut>
  static void MapAlong(Constants k, const Sheet& given,
                       const Word* coefficients) {
    const Sheet sheet = given;
    for (int64_t plane = 0; plane < sheet.planes; ++plane) {
      const auto set = Coefficients::Broadcast(coefficients + plane);
      for (int64_t row = 0; row < sheet.rows; ++row) {
        ForEachVector(
            sheet.lanes, [&](int64_t lane, auto count) KILN_VECTOR_LAMBDA {
              MapVector<kIn, kOut>(k, sheet, set, plane, row, lane, count);
            });
      }
    }
  }

  template <DataType kIn, DataType kOut>
  static void MapAcross(Constants k, const Sheet& given,
                        const Word* coefficients) {
    const Sheet sheet = given;
    for (int64_t row = 0; row < sheet.rows; ++row) {
      ForEachVector(sheet.lanes, [&](int64_t lane,
                                     auto count) KILN_VECTOR_LAMBDA {
        MapVector<kIn, kOut>(k, sheet, Coefficients::Load(coefficients + lane),
                             0, row, lane, count);
      });
    }
  }
};

}  // namespace kiln::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif  // KILN_KERNELS_CPU_VECTOR_SWEEP_H_
