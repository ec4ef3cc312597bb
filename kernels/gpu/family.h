// What the kernels need to know of an architecture, on the host and the device.

#ifndef KILN_KERNELS_GPU_FAMILY_H_
#define KILN_KERNELS_GPU_FAMILY_H_

#include <cstdint>

#include "kiln/data_type.h"
#include "kiln/internal/type_table.h"

namespace kiln::gpu {

// Architectures with one wave size and one set of multiply instructions.
enum class Family : uint8_t {
  kCdna2,  // gfx90a
  kCdna3,  // gfx942
  kCdna4,  // gfx950
  kRdna2,  // gfx103x
  kRdna3,  // gfx110x and gfx115x
  kRdna4,  // gfx120x
};

using internal::IsFloat;
using internal::OutputType;
using internal::SizeOf;

// The widest access of one lane, to memory or to LDS.
inline constexpr int kChunkBytes = 16;

constexpr int OutputSizeOf(DataType type) { return SizeOf(OutputType(type)); }

constexpr int ChunkElements(DataType type) {
  return kChunkBytes / SizeOf(type);
}

constexpr bool IsCdna(Family family) { return family <= Family::kCdna4; }

constexpr int WaveSize(Family family) { return IsCdna(family) ? 64 : 32; }

// From CDNA 3 on, workgroups are dealt in turn to 8 dies, each with its own
// cache. This renumbers `count` of them so that each die gets one unbroken run.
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
// instruction. 0 if the family has none for the type.
constexpr int MatrixOperandBytes(Family family, DataType type) {
  constexpr int kBytes[][4] = {
      // fp32, fp16, bf16, int8
      {4, 8, 8, 4},     // CDNA 2
      {4, 8, 8, 8},     // CDNA 3
      {4, 16, 16, 16},  // CDNA 4
      {0, 0, 0, 0},     // RDNA 2
      {0, 32, 32, 16},  // RDNA 3
      {0, 16, 16, 8},   // RDNA 4
  };
  return kBytes[static_cast<int>(family)][static_cast<int>(type)];
}

}  // namespace kiln::gpu

#endif  // KILN_KERNELS_GPU_FAMILY_H_
