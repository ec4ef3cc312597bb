#ifndef KILN_BENCH_REFERENCE_OPERATIONS_DATA_H_
#define KILN_BENCH_REFERENCE_OPERATIONS_DATA_H_

#include <cstddef>
#include <cstdint>
#include <deque>
#include <map>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "bench/reference/guarded_buffer.h"
#include "bench/reference/operations/spec.h"
#include "kiln/operation.h"
#include "kiln/problem.h"

namespace kiln::reference {

// A tensor's elements, with its last dimension fastest whatever its layout.
using Values = std::vector<double>;

// The offset of each element, in that order.
std::vector<int64_t> OffsetsOf(std::span<const int64_t> lengths,
                               std::span<const int64_t> strides);

// The tensors of one operation, in host memory.
//
// Inputs hold a Pattern, and so do outputs that have a beta. Other outputs, and
// all gaps, are poison: bytes of all ones.
class OperationData {
 public:
  struct Buffer {
    std::string name;
    Tensor tensor;
    GuardedBuffer memory;
    bool is_read;
    bool is_written;
    Values before = {};  // If it is read: what Reset puts in it.
  };
  static constexpr std::byte kPoison{0xff};

  struct Options {
    Guard guard = Guard::kNone;
    uint64_t seed = 0;
    // For vast strides. Gaps are then not poison, and take no memory.
    bool sparse = false;
  };

  // Gives Operation's own error for a spec that is not valid.
  static absl::StatusOr<OperationData> Create(const OperationSpec& spec,
                                              const Options& options);

  const OperationSpec& spec() const { return spec_; }
  const Options& options() const { return options_; }
  // One for each tensor, except that an output in place shares its input's.
  const std::deque<Buffer>& buffers() const { return buffers_; }
  const Buffer& buffer(const std::string& name) const {
    return buffers_[numbers_.at(name)];
  }

  // Takes the addresses of copies of the buffers.
  Operation At(std::span<std::byte* const> addresses) const;
  Operation operation() const;

  // What a tensor holds now.
  Values Read(const std::string& name) const;
  // Gives an input other values, which are rounded to its type.
  void Set(const std::string& name, const Values& values);
  // Undoes a run.
  void Reset() const;

  // The bytes of every element that is read, and of every one that is written.
  int64_t Traffic() const;

 private:
  OperationData(OperationSpec spec, const Options& options)
      : spec_(std::move(spec)), options_(options) {}

  absl::Status Add(const std::string& name, const OutputTensor& tensor,
                   bool is_written);
  Values Draw(const Buffer& buffer) const;

  OperationSpec spec_;
  Options options_;
  std::deque<Buffer> buffers_;
  std::map<std::string, size_t> numbers_;  // Of the buffers.
};

}  // namespace kiln::reference

#endif  // KILN_BENCH_REFERENCE_OPERATIONS_DATA_H_
