// What the formulas of sweeps and stencils (kiln/internal/traversal.h) share.
//
// A formula is a struct of static functions on lanes (kernels/lanes.h). What it
// takes and gives are *records*: structs whose fields are all Math::Value. An
// integer travels in such a field as its bits.
//
// A sweep's formula has some of these:
//
//   Start(parameters)                  The State of no elements.
//   Add(k, state, inputs)              The State with one more.
//   Merge(k, a, b)                     The State of both a's and b's.
//   Summarize(k, state, parameters)    The set's Results.
//   Prepare(k, state, parameters)      Its Coefficients, for Map.
//   Map(k, coefficients, inputs)       One element of the output.
//
// `k` is the Constants. The back end decides how to share a set among lanes and
// threads, so the result of Start must change nothing in a Merge.
//
// Write zeros as V{} or State(). GCC 12 refuses a bare {} for a record's
// vector.

#ifndef KILN_KERNELS_OPS_FORMULA_H_
#define KILN_KERNELS_OPS_FORMULA_H_

#include <array>
#include <cstddef>

#include "kernels/lanes.h"
#include "kiln/internal/traversal.h"

namespace kiln::kernels {

using internal::Constants;
using internal::StencilFormula;
using internal::SweepFormula;

// The record with no fields.
struct None {};

template <typename Record, typename V>
inline constexpr size_t kFieldCount = sizeof(Record) / sizeof(V);
template <typename V>
inline constexpr size_t kFieldCount<None, V> = 0;

// Between a record and an array of its fields, which may be longer.
template <typename V>
struct Records {
  template <typename Record, size_t kSize>
  KILN_LANEWISE Record From(const std::array<V, kSize>& fields) {
    static_assert(kFieldCount<Record, V> <= kSize);
    Record record = {};
    __builtin_memcpy(static_cast<void*>(&record), &fields,
                     kFieldCount<Record, V> * sizeof(V));
    return record;
  }

  template <size_t kSize, typename Record>
  KILN_LANEWISE std::array<V, kSize> FieldsOf(const Record& record) {
    static_assert(kFieldCount<Record, V> <= kSize);
    std::array<V, kSize> fields = {};
    __builtin_memcpy(static_cast<void*>(&fields), &record,
                     kFieldCount<Record, V> * sizeof(V));
    return fields;
  }
};

// A sweep's formula inherits this, and hides the parts that it has.
struct SweepDefaults {
  using Inputs = None;
  using Parameters = None;
  using State = None;
  using Results = None;
  using Coefficients = None;

  KILN_LANEWISE None Summarize(const auto&... /*all*/) { return {}; }
  KILN_LANEWISE None Prepare(const auto&... /*all*/) { return {}; }
};

template <typename Formula>
concept Maps = requires { &Formula::Map; };

template <typename... Formulas>
struct FormulaList {
  // Calls visit.operator()<Formula>() for the one whose kId is `id`.
  template <typename Id, typename Visitor>
  KILN_LANEWISE void Visit(Id id, Visitor visit) {
    static_cast<void>(((id == Formulas::kId &&
                        (visit.template operator()<Formulas>(), true)) ||
                       ...));
  }
};

}  // namespace kiln::kernels

#endif  // KILN_KERNELS_OPS_FORMULA_H_
