// Reads and writes a vector of records at a time, in a table (op_kernels.h).

#ifndef KILN_KERNELS_CPU_VECTOR_TABLE_H_
#define KILN_KERNELS_CPU_VECTOR_TABLE_H_

#include <array>
#include <cstddef>
#include <cstdint>

#include "hwy/highway.h"
#include "kernels/cpu/kernel_set.h"
#include "kernels/cpu/op_kernels.h"
#include "kernels/cpu/vector/math.h"

HWY_BEFORE_NAMESPACE();
namespace kiln::cpu::HWY_NAMESPACE {

template <typename Record>
struct TableOf {
  using V = Math::Value;
  static constexpr int64_t kFields = kernels::kFieldCount<Record, V>;
  // One more, since an array cannot be empty.
  using Fields = std::array<V, kFields + 1>;

  // The record whose field i is `field(i)`.
  template <typename Field>
  static HWY_INLINE Record Make(Field field) {
    Fields fields = {};
    HWY_UNROLL(8)
    for (int64_t i = 0; i < kFields; ++i) fields[i] = field(i);
    return kernels::Records<V>::template From<Record>(fields);
  }

  static HWY_INLINE Fields FieldsOf(const Record& record) {
    return kernels::Records<V>::template FieldsOf<kFields + 1>(record);
  }

  static HWY_INLINE Record Load(const Word* entries) {
    return Make([&](int64_t i) KILN_VECTOR_LAMBDA {
      return Math::Load(entries + i * kTablePitch);
    });
  }

  static HWY_INLINE Record Broadcast(const Word* entry) {
    return Make([&](int64_t i) KILN_VECTOR_LAMBDA {
      return Math::Broadcast(entry + i * kTablePitch);
    });
  }

  static HWY_INLINE void Store(const Record& record, Word* entries) {
    const Fields fields = FieldsOf(record);
    HWY_UNROLL(8)
    for (int64_t i = 0; i < kFields; ++i) {
      Math::Store(fields[i], entries + i * kTablePitch);
    }
  }
};

}  // namespace kiln::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif  // KILN_KERNELS_CPU_VECTOR_TABLE_H_
