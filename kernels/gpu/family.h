// What the kernels need to know of an architecture, on the host and the device.

#ifndef KILN_KERNELS_GPU_FAMILY_H_
#define KILN_KERNELS_GPU_FAMILY_H_

#include <cstdint>

#include "kiln/data_type.h"
#include "kiln/internal/type_table.h"

namespace kiln::gpu {

// Architectures with one wave size and one set of multiply instructions. The
// order has no meaning.
enum class Family : uint8_t {
  kCdna2,  // gfx90a
  kCdna3,  // gfx942
  kCdna4,  // gfx950
  kRdna2,  // gfx103x
  kRdna3,  // gfx110x and gfx115x
  kRdna4,  // gfx120x
};

// Device code must call these, and all that uses them, only in constant
// expressions. HIP does not fold a call that is left for run time: it puts the
// type table in the code object, and the kernel loads from it.
using internal::IsFloat;
using internal::OutputType;
using internal::SizeOf;
using internal::SumType;

// What the kernels that take their types at run time are listed under. No
// convolution has int32 inputs, so that place in arrays by type is free.
inline constexpr DataType kAnyType = DataType::kInt32;

// A type that a kernel learns from its arguments.
struct ElementType {
  int32_t type;  // A DataType.
  int32_t bytes;
};

// What an int8 kernel does about an A that is unsigned, or has a zero point.
// Each byte of A is made signed by `flip`, and the padding gets the zero point.
// The sums are then too large by that times the sum of their column of B.
struct ZeroPoint {
  constexpr bool exists() const { return (flip | word) != 0; }

  uint32_t flip;
  uint32_t word;  // Four copies, as A holds it.
  int32_t value;  // After the flip.
};

// The widest access of one lane, to memory or to LDS.
inline constexpr int kChunkBytes = 16;

constexpr int OutputSizeOf(DataType type) { return SizeOf(OutputType(type)); }

constexpr int ChunkElements(DataType type) {
  return kChunkBytes / SizeOf(type);
}

// CDNA has waves of 64 and MFMA instructions. RDNA has waves of 32.
constexpr bool IsCdna(Family family) {
  switch (family) {
    case Family::kCdna2:
    case Family::kCdna3:
    case Family::kCdna4:
      return true;
    case Family::kRdna2:
    case Family::kRdna3:
    case Family::kRdna4:
      break;
  }
  return false;
}

// WMMA instructions are RDNA's matrix instructions.
constexpr bool HasWmma(Family family) {
  return !IsCdna(family) && family != Family::kRdna2;
}

// CDNA 2's matrix instructions take subnormal inputs as zero. In fp16 those are
// all below 6.1e-5, as many gradients are. So its implicit GEMM can also round
// fp16 inputs to bf16, in which they are normal, and multiply them as that.
constexpr bool CanMultiplyAsBf16(Family family, DataType type) {
  return family == Family::kCdna2 && type == DataType::kFp16;
}

// RDNA 2 cannot multiply bf16, and widens each element of a fragment first.
constexpr bool WidensFragments(Family family, DataType type) {
  return family == Family::kRdna2 && type == DataType::kBf16;
}

constexpr int WaveSize(Family family) { return IsCdna(family) ? 64 : 32; }

// CDNA 3 and 4 deal workgroups in turn to 8 dies, each with its own cache. This
// renumbers `count` of them so that each die gets consecutive numbers, whose
// tiles share inputs. With 20 workgroups, die 0 runs 0, 8 and 16, which become
// 0, 1 and 2; die 1 runs 1, 9 and 17, which become 3, 4 and 5.
constexpr int32_t InDieOrder(Family family, int32_t workgroup, int32_t count) {
  constexpr uint32_t kDies = 8;
  if (family != Family::kCdna3 && family != Family::kCdna4) return workgroup;
  const uint32_t die = workgroup % kDies;
  const uint32_t longer = count % kDies;  // The first dies have one more.
  return static_cast<int32_t>(die * (count / kDies) +
                              (die < longer ? die : longer) +
                              workgroup / kDies);
}

// The bytes of A, and of B, that each lane gives to one 16x16 WMMA or MFMA
// instruction. It is 0 if the family has none for the type, as it is on every
// family for a type with no row here. The kernels then use VectorAtom.
constexpr int MatrixOperandBytes(Family family, DataType type) {
  struct Row {
    DataType type;
    int cdna2, cdna3, cdna4, rdna2, rdna3, rdna4;
  };
  constexpr Row kRows[] = {
      {DataType::kFp32, 4, 4, 4, 0, 0, 0},
      {DataType::kFp16, 8, 8, 16, 0, 32, 16},
      {DataType::kBf16, 8, 8, 16, 0, 32, 16},
      {DataType::kInt8, 4, 8, 16, 0, 16, 8},
  };
  for (const Row& row : kRows) {
    if (row.type != type) continue;
    switch (family) {
      case Family::kCdna2:
        return row.cdna2;
      case Family::kCdna3:
        return row.cdna3;
      case Family::kCdna4:
        return row.cdna4;
      case Family::kRdna2:
        return row.rdna2;
      case Family::kRdna3:
        return row.rdna3;
      case Family::kRdna4:
        return row.rdna4;
    }
  }
  return 0;
}

}  // namespace kiln::gpu

#endif  // KILN_KERNELS_GPU_FAMILY_H_
