// Global memory, and the checks on each access to it.

#ifndef KILN_BENCH_SIMULATOR_MEMORY_H_
#define KILN_BENCH_SIMULATOR_MEMORY_H_

#include <bit>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "bench/reference/guarded_buffer.h"
#include "bench/reference/pattern.h"
#include "bench/simulator/findings.h"
#include "kiln/problem.h"

namespace kiln::simulator {

// Who makes an access. Workgroups are numbered from 1, through all launches.
struct Actor {
  uint32_t workgroup;
  uint32_t first_of_launch;
};

// Host memory that kernels may use as one tensor, or as the workspace.
class Region {
 public:
  enum class Use : uint8_t {
    kInput,
    kOutput,
    kUpdated,  // Any launch may read and write it.
    kWorkspace,
  };

  struct Description {
    std::string name;
    std::span<std::byte> bytes;
    Use use = Use::kInput;
    // If set, its gaps are out of bounds.
    const Tensor* tensor = nullptr;
    // If set, reads come from this instead of from `bytes`.
    const reference::Pattern* pattern = nullptr;
    // What is noted as written at a time, if there is no tensor.
    size_t element_bytes = 4;
  };

  explicit Region(Description description);

  uint64_t address() const;
  bool Covers(uint64_t begin, uint64_t bytes) const;

  // `offset` and `bytes` must be within the region.
  std::optional<Fault> Load(const Actor& actor, int64_t offset, int bytes,
                            void* to);
  std::optional<Fault> Store(const Actor& actor, int64_t offset, int bytes,
                             const void* from);

  // Requires an output with a tensor.
  std::optional<Fault> CheckAllWritten() const;

  // From now on, notes each element that is written, and whether each of the
  // `watched` is touched. All are offsets in elements.
  void Record(std::vector<int64_t> watched);
  const std::vector<int64_t>& written() const { return written_; }
  const std::vector<int64_t>& untouched() const { return untouched_; }

 private:
  Fault Blame(FaultKind kind, int64_t offset, int bytes,
              std::string_view what) const;
  std::optional<Fault> Touch(int64_t offset, int bytes);
  uint32_t& WriterOf(int64_t offset) const;

  const Description description_;
  int size_shift_ = std::countr_zero(description_.element_bytes);
  bool has_gaps_ = false;
  // For each element, the workgroup that last wrote it, or 0.
  std::optional<reference::GuardedBuffer> writers_;
  bool is_recording_ = false;
  std::vector<int64_t> written_;
  std::vector<int64_t> untouched_;
};

}  // namespace kiln::simulator

#endif  // KILN_BENCH_SIMULATOR_MEMORY_H_
