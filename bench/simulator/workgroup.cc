// A wave's lanes run in turn, each until it needs the others: at a matrix
// instruction, a barrier or its end. A wave runs on to its next barrier before
// the next wave starts, so a missing barrier cannot go unnoticed by luck.

#include "bench/simulator/workgroup.h"

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <optional>
#include <span>
#include <string>
#include <utility>

#include "absl/strings/str_format.h"
#include "bench/reference/elements.h"
#include "bench/simulator/fiber.h"
#include "bench/simulator/findings.h"
#include "bench/simulator/lane.h"
#include "bench/simulator/matrix.h"
#include "bench/simulator/memory.h"
#include "bench/simulator/shared_memory.h"
#include "kernels/gpu/family.h"
#include "kernels/gpu/indexing.h"
#include "kiln/convolution.h"

namespace kiln::simulator {
namespace {

constexpr int kMaxThreads = 1024;
constexpr int kSampledBarriers = 32;

// Not a power of two, or all the lanes' frames would share a few cache sets.
constexpr size_t kStackBytes = (64 << 10) + 320;
std::byte stacks[kMaxThreads][kStackBytes];

// What a lane waits for.
struct Wait {
  enum class Kind : uint8_t { kEnd, kBarrier, kMatrix };

  friend bool operator==(const Wait&, const Wait&) = default;

  Kind kind = Kind::kEnd;
  int detail = 0;  // The barrier's line, or the instruction's type.
};

class Workgroup;
Workgroup* running = nullptr;

class Workgroup {
 public:
  explicit Workgroup(const WorkgroupTask& task)
      : task_(task),
        wave_size_(gpu::WaveSize(task.family)),
        banks_(task.family),
        sampled_barriers_left_(task.counts_conflicts ? kSampledBarriers : 0) {}

  std::optional<Fault> Run() {
    const int threads = task_.program.threads;
    for (int i = 0; i < threads; ++i) {
      fibers_[i] = MakeFiber(stacks[i], [] {
        running->task_.program.run(running->task_.arguments);
        running->WaitFor({Wait::Kind::kEnd});
      });
    }
    do {
      for (int first = 0; first < threads && !fault_; first += wave_size_) {
        RunWave(first);
      }
      CheckAgree(0, threads);
      lds_.PassBarrier();
      sampled_barriers_left_ = std::max(sampled_barriers_left_ - 1, 0);
    } while (!fault_.has_value() && waits_[0].kind == Wait::Kind::kBarrier);
    return fault_;
  }

  // The rest is for the running lane.

  const WorkgroupTask& task() const { return task_; }
  int thread() const { return thread_; }

  void WaitFor(Wait wait) {
    waits_[thread_] = wait;
    Fiber* const self = &fibers_[thread_];
    ++thread_;
    SwitchFiber(self, thread_ == wave_end_ ? scheduler_ : fibers_[thread_]);
  }

  void SetLoadingIntoLds(bool is_loading) { is_loading_[thread_] = is_loading; }

  void Barrier(int line) {
    if (is_loading_[thread_]) {
      Fail({FaultKind::kLdsRace, "it has not waited for a load into LDS"});
    }
    WaitFor({Wait::Kind::kBarrier, line});
  }

  // The lane is never resumed, so it must hold nothing that needs destroying.
  void Fail(Fault&& fault) {
    fault_ = {fault.kind,
              absl::StrFormat("thread %d: %s", thread_, fault.text)};
    std::string().swap(fault.text);
    SwitchFiber(&fibers_[thread_], scheduler_);
  }

  void DeclareLds(int bytes) {
    const int most = task_.family == gpu::Family::kCdna4 ? 160 << 10 : 64 << 10;
    if (bytes > most) {
      Fail({FaultKind::kLaunch,
            absl::StrFormat("it wants %d bytes of LDS, of %d", bytes, most)});
    }
    if (lds_.bytes() == 0) lds_.Reset(bytes);
  }

  template <int kWords, bool kWrites>
  void* AccessLds(const void* site, int address) {
    void* const place = lds_.Access<kWords, kWrites>(thread_, address);
    if (place == nullptr || sampled_barriers_left_ > 0) [[unlikely]] {
      if (place == nullptr) {
        Fail(lds_.Explain(thread_, address, 4 * kWords, kWrites));
      }
      banks_.Add(site, thread_ % wave_size_, address, 4 * kWords, kWrites);
    }
    return place;
  }

  // Whether the access takes place.
  bool Admit(const Descriptor& descriptor, uint32_t offset, int bytes) {
    if (offset == gpu::kMasked) return false;
    if (uint64_t{offset} + bytes > descriptor.bytes) {
      Fail({offset < descriptor.bytes ? FaultKind::kStraddle
                                      : FaultKind::kStrayAccess,
            absl::StrFormat("%d bytes at offset %d of a descriptor of %d",
                            bytes, offset, descriptor.bytes)});
    }
    return true;
  }

  void Multiply(DataType type, const MatrixRegisters& registers) {
    registers_[thread_ + wave_size_ - wave_end_] = registers;
    WaitFor({Wait::Kind::kMatrix, static_cast<int>(type)});
  }

 private:
  void RunWave(int first) {
    wave_end_ = first + wave_size_;
    while (!fault_.has_value()) {
      thread_ = first;
      SwitchFiber(&scheduler_, fibers_[first]);
      if (sampled_barriers_left_ > 0) banks_.Flush(task_.counters);
      CheckAgree(first, wave_end_);
      if (fault_.has_value() || waits_[first].kind != Wait::Kind::kMatrix) {
        return;
      }
      ++task_.counters.matrix_instructions;
      fault_ = MatrixInstruction(task_.family,
                                 static_cast<DataType>(waits_[first].detail))
                   .Execute(std::span(registers_).first(wave_size_));
    }
  }

  void CheckAgree(int first, int end) {
    for (int i = first; i < end && !fault_.has_value(); ++i) {
      if (waits_[i] == waits_[first]) continue;
      fault_ = {
          FaultKind::kDivergence,
          absl::StrFormat("threads %d and %d do not reach the same barrier or "
                          "matrix instruction",
                          first, i)};
    }
  }

  const WorkgroupTask& task_;
  const int wave_size_;
  SharedMemory lds_;
  BankCounter banks_;
  int sampled_barriers_left_;
  int thread_ = 0;
  int wave_end_ = 0;
  Fiber scheduler_ = nullptr;
  std::array<Fiber, kMaxThreads> fibers_ = {};
  std::array<Wait, kMaxThreads> waits_ = {};
  std::array<bool, kMaxThreads> is_loading_ = {};
  std::array<MatrixRegisters, 64> registers_ = {};
  std::optional<Fault> fault_;
};

}  // namespace

std::optional<Fault> RunWorkgroup(const WorkgroupTask& task) {
  Workgroup workgroup(task);
  running = &workgroup;
  std::optional<Fault> fault = workgroup.Run();
  running = nullptr;
  return fault;
}

namespace lane {

int Thread() { return running->thread(); }
int Workgroup(int dimension) {
  return static_cast<int>(running->task().index[dimension]);
}

void Barrier(int line) { running->Barrier(line); }

void DeclareLds(int bytes) { running->DeclareLds(bytes); }

template <int kWords>
const void* ReadLds(int address) {
  return running->AccessLds<kWords, false>(__builtin_return_address(0),
                                           address);
}
template const void* ReadLds<1>(int address);
template const void* ReadLds<2>(int address);
template const void* ReadLds<4>(int address);

template <int kWords>
void* WriteLds(int address) {
  return running->AccessLds<kWords, true>(__builtin_return_address(0), address);
}
template void* WriteLds<1>(int address);
template void* WriteLds<2>(int address);
template void* WriteLds<4>(int address);

void SetLoadingIntoLds(bool is_loading) {
  running->SetLoadingIntoLds(is_loading);
}

Descriptor Describe(uint64_t address, uint32_t bytes) {
  if (bytes == 0) return {nullptr, 0, 0};
  for (Region& region : running->task().memory) {
    if (bytes < gpu::kMasked && region.Covers(address, bytes)) {
      return {&region, static_cast<int64_t>(address - region.address()), bytes};
    }
  }
  running->Fail(
      {FaultKind::kDescriptor,
       absl::StrFormat("a descriptor of %d bytes at %#x is not within one "
                       "buffer, or not below 2 GiB",
                       bytes, address)});
  return {};
}

void Load(const Descriptor& descriptor, uint32_t offset, int bytes, void* to) {
  if (!running->Admit(descriptor, offset, bytes)) {
    std::memset(to, 0, bytes);
    return;
  }
  const WorkgroupTask& task = running->task();
  ++task.counters.loads[bytes];
  if (auto fault = descriptor.region->Load(
          task.actor, descriptor.offset + offset, bytes, to)) {
    running->Fail(*std::move(fault));
  }
}

void Store(const Descriptor& descriptor, uint32_t offset, int bytes,
           const void* from) {
  if (!running->Admit(descriptor, offset, bytes)) return;
  const WorkgroupTask& task = running->task();
  ++task.counters.stores[bytes];
  if (auto fault = descriptor.region->Store(
          task.actor, descriptor.offset + offset, bytes, from)) {
    running->Fail(*std::move(fault));
  }
}

void MatrixMultiplyAdd(DataType type, const void* a, const void* b,
                       void* sums) {
  running->Multiply(type, {a, b, sums});
}

float FromFp16(uint16_t bits) {
  static const std::span<const float> kValues =
      reference::ValuesOf(DataType::kFp16);
  return kValues[bits];
}

uint16_t ToFp16(float value) {
  uint16_t bits = 0;
  reference::WriteElement(DataType::kFp16, value, &bits, 0);
  return bits;
}

}  // namespace lane
}  // namespace kiln::simulator
