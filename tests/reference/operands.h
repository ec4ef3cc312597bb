#ifndef KILN_TESTS_REFERENCE_OPERANDS_H_
#define KILN_TESTS_REFERENCE_OPERANDS_H_

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "kiln/buffers.h"
#include "kiln/plan.h"
#include "kiln/problem.h"
#include "tests/reference/guarded_buffer.h"

namespace kiln::reference {

enum Role : uint8_t { kX, kW, kY };
inline constexpr std::array kRoles = {kX, kW, kY};

inline constexpr uint64_t kDefaultSeed = 12345678;

struct OperandOptions {
  Guard guard = Guard::kNone;
  uint64_t seed = kDefaultSeed;
  // Of fp32 inputs. With 12 or fewer, every product is exact in fp32.
  int significant_bits = 24;
};

// The tensors and workspace of one run, in host memory.
//
// Inputs are uniform in [-1, 1], or over all of int8, and a function of the
// seed and the place in memory. The output, the workspace and all gaps are
// poison: NaN, or -2139062144 in an int32.
class Operands {
 public:
  static absl::StatusOr<Operands> Create(const Plan& plan,
                                         const OperandOptions& options = {});

  const Problem& problem() const { return problem_; }
  const Tensor& tensor(Role role) const;
  std::span<std::byte> bytes(Role role) const { return memory_[role].bytes(); }
  Role output() const;

  Buffers buffers() const;
  Workspace workspace() const {
    return {memory_.back().data(), memory_.back().bytes().size()};
  }

  // The byte that fills a poisoned output.
  std::byte poison() const;
  void PoisonOutputAndWorkspace() const;

 private:
  Operands(const Problem& problem, std::vector<GuardedBuffer> memory)
      : problem_(problem), memory_(std::move(memory)) {}

  Problem problem_;
  std::vector<GuardedBuffer> memory_;  // By role, and then the workspace.
};

// Calls `visit(offset, count)` for each run of neighbouring elements, in the
// order of memory.
void ForEachRun(const Tensor& tensor,
                absl::FunctionRef<void(int64_t, int64_t)> visit);

// SplitMix64's output function: a fast hash whose results look independent.
constexpr uint64_t Scramble(uint64_t value) {
  value *= 0x9e3779b97f4a7c15;
  value = (value ^ value >> 30) * 0xbf58476d1ce4e5b9;
  value = (value ^ value >> 27) * 0x94d049bb133111eb;
  return value ^ value >> 31;
}

}  // namespace kiln::reference

#endif  // KILN_TESTS_REFERENCE_OPERANDS_H_
