#ifndef KILN_TESTS_REFERENCE_OPERANDS_H_
#define KILN_TESTS_REFERENCE_OPERANDS_H_

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "kiln/buffers.h"
#include "kiln/plan.h"
#include "kiln/problem.h"
#include "tests/reference/guarded_buffer.h"
#include "tests/reference/pattern.h"

namespace kiln::reference {

enum Role : uint8_t { kX, kW, kY };
inline constexpr std::array kRoles = {kX, kW, kY};

inline constexpr uint64_t kDefaultSeed = 12345678;

struct OperandOptions {
  Guard guard = Guard::kNone;
  uint64_t seed = kDefaultSeed;
  // Of fp32 inputs. With 12 or fewer, every product is exact in fp32.
  int significant_bits = 24;
  // Every sum is then exact, and Verify accepts no error but the last rounding.
  bool small_integers = false;
  // Only reserves addresses, for tensors of any size. Nothing is filled in or
  // poisoned: inputs must be read through Operands::pattern.
  bool sparse = false;
};

// The tensors and workspace of one run, in host memory.
//
// Each input holds a Pattern. The output, the workspace and all gaps are
// poison: NaN, or -2139062144 in an int32.
class Operands {
 public:
  static absl::StatusOr<Operands> Create(const Plan& plan,
                                         const OperandOptions& options = {});

  const Problem& problem() const { return problem_; }
  const Tensor& tensor(Role role) const;
  std::span<std::byte> bytes(Role role) const { return memory_[role].bytes(); }
  Role output() const;
  const OperandOptions& options() const { return options_; }
  const Pattern& pattern(Role role) const { return patterns_[role]; }

  Buffers buffers() const;
  // The same for copies of the tensors, which are by role.
  Buffers BuffersAt(const std::array<std::byte*, 3>& copies) const;
  Workspace workspace() const {
    return {memory_.back().data(), memory_.back().bytes().size()};
  }

  // The byte that fills a poisoned output.
  std::byte poison() const;
  void PoisonOutputAndWorkspace() const;

 private:
  Operands(const Problem& problem, const OperandOptions& options,
           std::vector<GuardedBuffer> memory)
      : problem_(problem), options_(options), memory_(std::move(memory)) {}

  Problem problem_;
  OperandOptions options_;
  std::vector<Pattern> patterns_;      // By role.
  std::vector<GuardedBuffer> memory_;  // By role, and then the workspace.
};

// Calls `visit(offset, count)` for each run of neighbouring elements, in the
// order of memory.
void ForEachRun(const Tensor& tensor,
                absl::FunctionRef<void(int64_t, int64_t)> visit);

// A place in a tensor. Dimensions past its rank are 0.
using Index = std::array<int64_t, 5>;

// The place of the element at `offset`, unless that is in a gap or outside.
std::optional<Index> IndexAt(const Tensor& tensor, int64_t offset);

}  // namespace kiln::reference

#endif  // KILN_TESTS_REFERENCE_OPERANDS_H_
