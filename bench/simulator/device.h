// The simulator's kernels/gpu/device.h, which has the contracts.

#ifndef KILN_BENCH_SIMULATOR_DEVICE_H_
#define KILN_BENCH_SIMULATOR_DEVICE_H_

#include <cstdint>

#include "bench/simulator/lane.h"
#include "kernels/gpu/family.h"
#include "kernels/gpu/registers.h"

#define KILN_DEVICE inline
#define KILN_UNROLL
#define KILN_ROLLED

namespace kiln::gpu {

template <typename T>
const T& OpaqueKernarg(const T& argument) {
  return argument;  // NOLINT(bugprone-return-const-ref-from-parameter)
}

template <int kHeadBytes, typename T>
void PrefetchKernarg(const void* /*head*/, const T& /*part*/) {}

inline int32_t OpaqueVgpr(int32_t value) { return value; }

inline int Thread() { return simulator::lane::Thread(); }
inline int WorkgroupX() { return simulator::lane::Workgroup(0); }
inline int WorkgroupY() { return simulator::lane::Workgroup(1); }
inline int WorkgroupZ() { return simulator::lane::Workgroup(2); }

template <Family kFamily>
int FirstThreadOfWave() {
  return Thread() / WaveSize(kFamily) * WaveSize(kFamily);
}

inline void Barrier(int line = __builtin_LINE()) {
  simulator::lane::Barrier(line);
}
inline void SchedulingFence() {}

class Lds {
 public:
  template <typename Kernel>
  static Lds Declare() {
    simulator::lane::DeclareLds(Kernel::kLdsBytes);
    return {};
  }

  [[nodiscard]] Lds From(int address) const {
    Lds part;
    part.begin_ = begin_ + address;
    return part;
  }

  // Inlined, so that each access in the source has its own return address.
  template <typename T>
  [[nodiscard, gnu::always_inline]] T Read(int address) const {
    T value;
    __builtin_memcpy(&value,
                     simulator::lane::ReadLds<sizeof(T) / 4>(begin_ + address),
                     sizeof(T));
    return value;
  }

  template <typename T>
  [[gnu::always_inline]] void Write(int address, T value) const {
    __builtin_memcpy(simulator::lane::WriteLds<sizeof(T) / 4>(begin_ + address),
                     &value, sizeof(T));
  }

 private:
  int begin_ = 0;
};

template <Family kFamily>
class Buffer {
 public:
  Buffer(uint64_t address, uint32_t bytes)
      : descriptor_(simulator::lane::Describe(address, bytes)) {}

  template <typename T>
  [[nodiscard]] T Load(uint32_t offset) const {
    T value;
    simulator::lane::Load(descriptor_, offset, sizeof(T), &value);
    return value;
  }

  [[gnu::always_inline]] void LoadIntoLds(uint32_t offset, const Lds& lds,
                                          int address) const {
    lds.Write(address + Thread() % WaveSize(kFamily) * kChunkBytes,
              Load<Chunk>(offset));
    simulator::lane::SetLoadingIntoLds(true);
  }

  template <typename T>
  void Store(uint32_t offset, T value) const {
    simulator::lane::Store(descriptor_, offset, sizeof(T), &value);
  }

 private:
  simulator::Descriptor descriptor_;
};

inline void WaitForLoadsIntoLds() { simulator::lane::SetLoadingIntoLds(false); }

inline uint32_t AlignBytes(uint32_t high, uint32_t low, uint32_t bytes) {
  return static_cast<uint32_t>((uint64_t{high} << 32 | low) >> bytes % 4 * 8);
}

using simulator::lane::FromFp16;
using simulator::lane::ToFp16;

// Rounding to fp32 first changes no sum of two fp16.
inline uint32_t AddFp16Pairs(uint32_t a, uint32_t b) {
  const auto half = [&](int shift) -> uint32_t {
    return ToFp16(FromFp16(static_cast<uint16_t>(a >> shift)) +
                  FromFp16(static_cast<uint16_t>(b >> shift)));
  };
  return half(0) | half(16) << 16;
}
inline uint32_t SubtractFp16Pairs(uint32_t a, uint32_t b) {
  return AddFp16Pairs(a, b ^ 0x80008000);
}

inline float Exp2(float x) { return __builtin_exp2f(x); }
inline float Log2(float x) { return __builtin_log2f(x); }
inline float Reciprocal(float x) { return 1 / x; }

inline float DotFp16(uint32_t a, uint32_t b, float sum) {
  for (int shift = 0; shift < 32; shift += 16) {
    sum += FromFp16(static_cast<uint16_t>(a >> shift)) *
           FromFp16(static_cast<uint16_t>(b >> shift));
  }
  return sum;
}

inline int32_t DotInt8(uint32_t a, uint32_t b, int32_t sum) {
  auto wrapping = static_cast<uint32_t>(sum);
  for (int shift = 0; shift < 32; shift += 8) {
    wrapping +=
        static_cast<int8_t>(a >> shift) * static_cast<int8_t>(b >> shift);
  }
  return static_cast<int32_t>(wrapping);
}

template <Family kFamily, DataType kType>
void MatrixMultiplyAdd(const MatrixOperand<kFamily, kType>& a,
                       const MatrixOperand<kFamily, kType>& b,
                       MatrixSums<kFamily, kType>& sums) {
  simulator::lane::MatrixMultiplyAdd(kType, &a, &b, &sums);
}

}  // namespace kiln::gpu

#endif  // KILN_BENCH_SIMULATOR_DEVICE_H_
