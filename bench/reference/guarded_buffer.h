#ifndef KILN_BENCH_REFERENCE_GUARDED_BUFFER_H_
#define KILN_BENCH_REFERENCE_GUARDED_BUFFER_H_

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <utility>

#include "absl/status/statusor.h"

namespace kiln::reference {

// With the numbers of MIOpenDriver's --gpubuffer_check.
enum class Guard : uint8_t {
  kNone = 0,
  kBefore = 1,  // The byte before the buffer faults.
  kAfter = 2,   // The byte after it does.
};

// Memory of its own pages. With a guard, it lies flush against an inaccessible
// one.
class GuardedBuffer {
 public:
  // It starts as zeros. If `sparse`, only the pages that get touched need
  // exist.
  static absl::StatusOr<GuardedBuffer> Create(size_t bytes, Guard guard,
                                              bool sparse = false);

  std::byte* data() const { return bytes_.data(); }
  std::span<std::byte> bytes() const { return bytes_; }

 private:
  struct Unmapper {
    size_t length;
    void operator()(std::byte* mapping) const;
  };
  using Mapping = std::unique_ptr<std::byte, Unmapper>;

  GuardedBuffer(Mapping mapping, std::span<std::byte> bytes)
      : mapping_(std::move(mapping)), bytes_(bytes) {}

  Mapping mapping_;
  std::span<std::byte> bytes_;
};

}  // namespace kiln::reference

#endif  // KILN_BENCH_REFERENCE_GUARDED_BUFFER_H_
