// Every intrinsic that the kernels use.
//
// This is their only link to the machine. To compile them for something else,
// as the simulator does, name a header with the same contents in
// KILN_DEVICE_HEADER.

#ifndef KILN_KERNELS_GPU_DEVICE_H_
#define KILN_KERNELS_GPU_DEVICE_H_

#ifdef KILN_DEVICE_HEADER
#include KILN_DEVICE_HEADER
#else

#include <bit>
#include <cstdint>

#include "kernels/gpu/family.h"
#include "kernels/gpu/registers.h"

#define KILN_DEVICE __attribute__((device, always_inline)) inline
#define KILN_UNROLL _Pragma("unroll")
#define KILN_ROLLED _Pragma("nounroll")

// Exports the kernel class's Run as the symbol `name`. It reads the arguments
// where the runtime put them, since indexing the parameter could make the
// compiler copy it to scratch memory. Asking for two waves on each SIMD keeps
// CDNA's accumulators in the ordinary vector registers.
#define KILN_DEFINE_KERNEL(name, ...)                                         \
  extern "C" __attribute__((global))                                          \
  __attribute__((amdgpu_flat_work_group_size(__VA_ARGS__::kThreads,           \
                                             __VA_ARGS__::kThreads),          \
                 amdgpu_waves_per_eu(2))) void                                \
  name(__VA_ARGS__::Arguments) {                                              \
    __VA_ARGS__::Run(::kiln::gpu::LaunchArguments<__VA_ARGS__::Arguments>()); \
  }

namespace kiln::gpu {

template <typename T>
KILN_DEVICE const T& LaunchArguments() {
  // NOLINTNEXTLINE(google-readability-casting): it changes the address space.
  return *(const T*)__builtin_amdgcn_kernarg_segment_ptr();
}

// Returns `argument`, which must lie in the launch's arguments (the "kernarg"
// segment), in a way that the compiler cannot see through. So its fields are
// read again after this point. Otherwise the compiler reads all that it will
// ever need before the main loop, and holds it in registers throughout.
template <typename T>
KILN_DEVICE const T& OpaqueKernarg(const T& argument) {
  // NOLINTBEGIN(google-readability-casting): these change the address space.
  auto* constant = (const __attribute__((address_space(4))) T*)&argument;
  asm volatile("" : "+s"(constant));
  return *(const T*)constant;
  // NOLINTEND(google-readability-casting)
}

// Brings each cache line of two parts of the arguments into the scalar cache,
// all at once. HIP may keep the arguments in the host's memory, where each line
// that a kernel first reads when it needs it would cost a trip over PCIe.
template <int kHeadBytes, typename T>
KILN_DEVICE void PrefetchKernarg(const void* head, const T& part) {
  constexpr int kLineWords = 16;
  constexpr int kHeadLines = (kHeadBytes / 4 - 1) / kLineWords + 1;
  constexpr int kLastWord = sizeof(T) / 4 - 1;
  // The part may start anywhere in a line, so its last word is read too.
  uint32_t words[kHeadLines + kLastWord / kLineWords + 2];
  constexpr int kCount = sizeof(words) / 4;
  KILN_UNROLL for (int i = 0; i < kCount; ++i) {
    const int word = (i - kHeadLines) * kLineWords;
    words[i] = i < kHeadLines
                   ? static_cast<const uint32_t*>(head)[int64_t{i} * kLineWords]
                   : reinterpret_cast<const uint32_t*>(
                         &part)[word < kLastWord ? word : kLastWord];
  }
  __builtin_amdgcn_sched_barrier(0);
  KILN_UNROLL for (const uint32_t word : words) asm volatile("" : : "s"(word));
}

// As OpaqueKernarg, for a lane's value, in a vector register. Otherwise the
// compiler works out all that follows from it before the loop that holds the
// call, whether or not it will be needed, and holds that in registers.
KILN_DEVICE int32_t OpaqueVgpr(int32_t value) {
  asm volatile("" : "+v"(value));
  return value;
}

// Workgroups are one-dimensional; grids are not.
KILN_DEVICE int Thread() { return __builtin_amdgcn_workitem_id_x(); }
KILN_DEVICE int WorkgroupX() { return __builtin_amdgcn_workgroup_id_x(); }
KILN_DEVICE int WorkgroupY() { return __builtin_amdgcn_workgroup_id_y(); }
KILN_DEVICE int WorkgroupZ() { return __builtin_amdgcn_workgroup_id_z(); }

// The wave's first thread, in a scalar register.
template <Family kFamily>
KILN_DEVICE int FirstThreadOfWave() {
  return __builtin_amdgcn_readfirstlane(Thread());
}

// Orders the workgroup's LDS accesses. Loads from memory stay in flight.
KILN_DEVICE void Barrier() {
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup", "local");
  __builtin_amdgcn_s_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup", "local");
}

// The compiler moves no instruction across this.
KILN_DEVICE void SchedulingFence() { __builtin_amdgcn_sched_barrier(0); }

// The workgroup's shared memory. An access has 4, 8 or 16 bytes, and must be
// aligned to its size.
class Lds {
 public:
  // A kernel calls this once.
  template <typename Kernel>
  static KILN_DEVICE Lds Declare() {
    // NOLINTNEXTLINE(bugprone-dynamic-static-initializers): LDS has none.
    __attribute__((shared)) static Chunk bytes[Kernel::kLdsBytes / kChunkBytes];
    return Lds(reinterpret_cast<char*>(bytes));
  }

  // The part that starts at `address`, with addresses counted from there.
  KILN_DEVICE Lds From(int address) const { return Lds(bytes_ + address); }

  template <typename T>
  KILN_DEVICE T Read(int address) const {
    return *reinterpret_cast<const T*>(bytes_ + address);
  }

  template <typename T>
  KILN_DEVICE void Write(int address, T value) const {
    *reinterpret_cast<T*>(bytes_ + address) = value;
  }

 private:
  template <Family kFamily>
  friend class Buffer;

  KILN_DEVICE explicit Lds(char* bytes) : bytes_(bytes) {}

  char* bytes_;
};

// A buffer descriptor: a range of memory that is the same for the whole wave.
// An access has 1, 2, 4, 8 or 16 bytes. It must be wholly inside the range, or
// else at the offset kMasked, where a load gives zeros and a store does
// nothing. It needs no alignment, because ROCm runs compute queues in unaligned
// mode.
template <Family kFamily>
class Buffer {
 public:
  KILN_DEVICE Buffer(uint64_t address, uint32_t bytes)
      : resource_(__builtin_amdgcn_make_buffer_rsrc(
            std::bit_cast<void*>(address), 0, bytes, kFormat)) {}

  template <typename T>
  KILN_DEVICE T Load(uint32_t offset) const {
    if constexpr (sizeof(T) == 1) {
      return __builtin_amdgcn_raw_buffer_load_b8(resource_, offset, 0, 0);
    } else if constexpr (sizeof(T) == 2) {
      return __builtin_amdgcn_raw_buffer_load_b16(resource_, offset, 0, 0);
    } else if constexpr (sizeof(T) == 4) {
      return __builtin_amdgcn_raw_buffer_load_b32(resource_, offset, 0, 0);
    } else if constexpr (sizeof(T) == 8) {
      return __builtin_amdgcn_raw_buffer_load_b64(resource_, offset, 0, 0);
    } else {
      return std::bit_cast<T>(
          __builtin_amdgcn_raw_buffer_load_b128(resource_, offset, 0, 0));
    }
  }

  // Starts to copy a chunk for each lane of the wave, past the registers. Lane
  // i's goes to `address` + 16 i, and a masked lane's is zeros. The wave must
  // call WaitForLoadsIntoLds before its next barrier. Only CDNA 4 has this.
  //
  // It is assembly because the compiler would wait for its own builtin before
  // any read of LDS, even of the other buffer. The compiler does not look into
  // assembly for hazards, so the s_nop lets the scalar operands settle.
  KILN_DEVICE void LoadIntoLds(uint32_t offset, const Lds& lds,
                               int address) const {
    static_assert(kFamily == Family::kCdna4);
    // NOLINTNEXTLINE(google-readability-casting): it changes the address space.
    auto* to = (__attribute__((address_space(3))) char*)lds.bytes_ + address;
    asm volatile("s_nop 4\n\tbuffer_load_dwordx4 %0, %1, 0 offen lds"
                 :
                 : "v"(offset), "s"(resource_), "{m0}"(to)
                 : "memory");
  }

  template <typename T>
  KILN_DEVICE void Store(uint32_t offset, T value) const {
    if constexpr (sizeof(T) == 1) {
      __builtin_amdgcn_raw_buffer_store_b8(value, resource_, offset, 0, 0);
    } else if constexpr (sizeof(T) == 2) {
      __builtin_amdgcn_raw_buffer_store_b16(value, resource_, offset, 0, 0);
    } else if constexpr (sizeof(T) == 4) {
      __builtin_amdgcn_raw_buffer_store_b32(value, resource_, offset, 0, 0);
    } else if constexpr (sizeof(T) == 8) {
      __builtin_amdgcn_raw_buffer_store_b64(value, resource_, offset, 0, 0);
    } else {
      __builtin_amdgcn_raw_buffer_store_b128(std::bit_cast<Chunk>(value),
                                             resource_, offset, 0, 0);
    }
  }

 private:
  // The descriptor's last word: 32-bit data, range-checked by byte offset.
  static constexpr int kFormat = [] {
    switch (kFamily) {
      case Family::kCdna2:
      case Family::kCdna3:
      case Family::kCdna4:
        return 0x00020000;
      case Family::kRdna2:
        return 0x31014000;
      case Family::kRdna3:
      case Family::kRdna4:
        return 0x31004000;
    }
  }();

  __amdgpu_buffer_rsrc_t resource_;
};

KILN_DEVICE void WaitForLoadsIntoLds() {
  // The multiplies before this must not be put off until after it.
  SchedulingFence();
  asm volatile("s_waitcnt vmcnt(0)" : : : "memory");
}

// The 32 bits that start `bytes` % 4 bytes into high:low.
KILN_DEVICE uint32_t AlignBytes(uint32_t high, uint32_t low, uint32_t bytes) {
  return __builtin_amdgcn_alignbyte(high, low, bytes % 4);
}

KILN_DEVICE float FromFp16(uint16_t bits) {
  return std::bit_cast<_Float16>(bits);
}
KILN_DEVICE uint16_t ToFp16(float value) {
  return std::bit_cast<uint16_t>(static_cast<_Float16>(value));
}

// Arithmetic on the two fp16 in a word, each on its own.
KILN_DEVICE uint32_t AddFp16Pairs(uint32_t a, uint32_t b) {
  using Pair = Vector<_Float16, 2>;
  return std::bit_cast<uint32_t>(std::bit_cast<Pair>(a) +
                                 std::bit_cast<Pair>(b));
}
KILN_DEVICE uint32_t SubtractFp16Pairs(uint32_t a, uint32_t b) {
  using Pair = Vector<_Float16, 2>;
  return std::bit_cast<uint32_t>(std::bit_cast<Pair>(a) -
                                 std::bit_cast<Pair>(b));
}

// Good to 1 unit in the last place, on normal numbers.
KILN_DEVICE float Exp2(float x) { return __builtin_amdgcn_exp2f(x); }
KILN_DEVICE float Log2(float x) { return __builtin_amdgcn_logf(x); }
KILN_DEVICE float Reciprocal(float x) { return __builtin_amdgcn_rcpf(x); }

// Each adds to `sum` the products of the elements that `a` and `b` hold.
KILN_DEVICE float DotFp16(uint32_t a, uint32_t b, float sum) {
  using Pair = Vector<_Float16, 2>;
  return __builtin_amdgcn_fdot2(std::bit_cast<Pair>(a), std::bit_cast<Pair>(b),
                                sum, false);
}
KILN_DEVICE int32_t DotInt8(uint32_t a, uint32_t b, int32_t sum) {
  return __builtin_amdgcn_sdot4(a, b, sum, false);
}

// One WMMA or MFMA instruction, which the whole wave must reach. atom.h has the
// lane layouts.
template <Family kFamily, DataType kType>
KILN_DEVICE void MatrixMultiplyAdd(const MatrixOperand<kFamily, kType>& a,
                                   const MatrixOperand<kFamily, kType>& b,
                                   MatrixSums<kFamily, kType>& sums) {
  using enum DataType;
  using enum Family;
  constexpr int kWords = sizeof(a) / 4;
  using Halves = Vector<_Float16, 2 * kWords>;
  using Shorts = Vector<int16_t, 2 * kWords>;
#define KILN_WMMA(suffix, ...)               \
  sums = __builtin_amdgcn_wmma_f32_##suffix( \
      std::bit_cast<__VA_ARGS__>(a), std::bit_cast<__VA_ARGS__>(b), sums)
#define KILN_WMMA_SIGNED(suffix)                         \
  sums = __builtin_amdgcn_wmma_i32_##suffix(             \
      true, std::bit_cast<Vector<int, kWords>>(a), true, \
      std::bit_cast<Vector<int, kWords>>(b), sums, false)
#define KILN_MFMA(suffix, ...)                                               \
  sums = __builtin_amdgcn_mfma_##suffix(std::bit_cast<__VA_ARGS__>(a),       \
                                        std::bit_cast<__VA_ARGS__>(b), sums, \
                                        0, 0, 0)
  if constexpr (kType == kFp32 && IsCdna(kFamily)) {
    KILN_MFMA(f32_16x16x4f32, float);
  } else if constexpr (kType == kFp16 &&
                       (kFamily == kCdna2 || kFamily == kCdna3)) {
    KILN_MFMA(f32_16x16x16f16, Halves);
  } else if constexpr (kType == kFp16 && kFamily == kCdna4) {
    KILN_MFMA(f32_16x16x32_f16, Halves);
  } else if constexpr (kType == kFp16 && kFamily == kRdna3) {
    KILN_WMMA(16x16x16_f16_w32, Halves);
  } else if constexpr (kType == kFp16 && kFamily == kRdna4) {
    KILN_WMMA(16x16x16_f16_w32_gfx12, Halves);
  } else if constexpr (kType == kBf16 &&
                       (kFamily == kCdna2 || kFamily == kCdna3)) {
    KILN_MFMA(f32_16x16x16bf16_1k, Shorts);
  } else if constexpr (kType == kBf16 && kFamily == kCdna4) {
    KILN_MFMA(f32_16x16x32_bf16, Vector<__bf16, 8>);
  } else if constexpr (kType == kBf16 && kFamily == kRdna3) {
    KILN_WMMA(16x16x16_bf16_w32, Shorts);
  } else if constexpr (kType == kBf16 && kFamily == kRdna4) {
    KILN_WMMA(16x16x16_bf16_w32_gfx12, Shorts);
  } else if constexpr (kType == kInt8 && kFamily == kCdna2) {
    KILN_MFMA(i32_16x16x16i8, int);
  } else if constexpr (kType == kInt8 && kFamily == kCdna3) {
    KILN_MFMA(i32_16x16x32_i8, int64_t);
  } else if constexpr (kType == kInt8 && kFamily == kCdna4) {
    KILN_MFMA(i32_16x16x64_i8, Vector<int, 4>);
  } else if constexpr (kType == kInt8 && kFamily == kRdna3) {
    KILN_WMMA_SIGNED(16x16x16_iu8_w32);
  } else if constexpr (kType == kInt8 && kFamily == kRdna4) {
    KILN_WMMA_SIGNED(16x16x16_iu8_w32_gfx12);
  } else {
    static_assert(false,
                  "MatrixOperandBytes lists an instruction that is not here");
  }
#undef KILN_MFMA
#undef KILN_WMMA_SIGNED
#undef KILN_WMMA
}

}  // namespace kiln::gpu

#endif  // KILN_DEVICE_HEADER
#endif  // KILN_KERNELS_GPU_DEVICE_H_
