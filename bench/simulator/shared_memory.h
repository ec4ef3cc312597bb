// A workgroup's LDS: its bytes, the checks on each access, and bank conflicts.

#ifndef KILN_BENCH_SIMULATOR_SHARED_MEMORY_H_
#define KILN_BENCH_SIMULATOR_SHARED_MEMORY_H_

#include <cstddef>
#include <cstdint>
#include <vector>

#include "bench/simulator/findings.h"
#include "kernels/gpu/family.h"

namespace kiln::simulator {

// Stricter than the hardware: even two lanes of one wave need a barrier.
class SharedMemory {
 public:
  int bytes() const { return static_cast<int>(4 * words_.size()); }

  // Starts afresh, with nothing written.
  void Reset(int bytes);
  void PassBarrier() { epoch_ += kLanes; }

  // Notes an access, and returns its place. Null means a fault.
  template <int kWords, bool kWrites>
  uint32_t* Access(int thread, int address) {
    const size_t first = static_cast<uint32_t>(address) / 4;
    if (address % (4 * kWords) != 0 || first + kWords > words_.size()) {
      return nullptr;
    }
    const uint64_t me = epoch_ + thread;
    for (size_t i = first; i < first + kWords; ++i) {
      if (IsOther(writers_[i], me)) return nullptr;
      if constexpr (kWrites) {
        if (IsOther(readers_[i], me)) return nullptr;
        writers_[i] = me;
      } else {
        if (writers_[i] == 0) return nullptr;
        readers_[i] = IsOther(readers_[i], me) ? epoch_ + kSeveral : me;
      }
    }
    return &words_[first];
  }

  // Why Access has just failed.
  Fault Explain(int thread, int address, int width, bool writes) const;

 private:
  // An access is stamped with the epoch plus its thread's number.
  static constexpr uint64_t kLanes = 2048;
  static constexpr uint64_t kSeveral = kLanes - 1;

  bool IsOther(uint64_t stamp, uint64_t me) const {
    return stamp >= epoch_ && stamp != me;
  }

  uint64_t epoch_ = kLanes;
  std::vector<uint32_t> words_;
  std::vector<uint64_t> writers_;
  std::vector<uint64_t> readers_;
};

// Models bank conflicts. An instruction is served in turns, each of as many
// consecutive lanes as would fill the banks once. A turn takes a clock for each
// different word in its fullest bank. gfx950's reads of 16 bytes have the turns
// that HipKittens' authors measured. CDNA's other turns may not be consecutive
// lanes either, so there this is an estimate.
class BankCounter {
 public:
  explicit BankCounter(gpu::Family family)
      : is_cdna4_(family == gpu::Family::kCdna4), banks_(is_cdna4_ ? 64 : 32) {}

  // Each lane's nth access from one `site` belongs to the same instruction.
  void Add(const void* site, int lane, int address, int width, bool writes) {
    accesses_.push_back({site, lane, address, width, writes});
  }

  // Counts and forgets the accesses, which must all be of one wave.
  void Flush(Counters& counters);

 private:
  struct Access {
    const void* site;
    int lane;
    int address;
    int width;
    bool writes;
  };

  int TurnOf(const Access& access) const;

  bool is_cdna4_;
  int banks_;
  std::vector<Access> accesses_;
};

}  // namespace kiln::simulator

#endif  // KILN_BENCH_SIMULATOR_SHARED_MEMORY_H_
