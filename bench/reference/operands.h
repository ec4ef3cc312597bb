#ifndef KILN_BENCH_REFERENCE_OPERANDS_H_
#define KILN_BENCH_REFERENCE_OPERANDS_H_

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "bench/reference/guarded_buffer.h"
#include "bench/reference/matrix_arithmetic.h"
#include "bench/reference/pattern.h"
#include "kiln/buffers.h"
#include "kiln/fusion.h"
#include "kiln/operation.h"
#include "kiln/plan.h"
#include "kiln/problem.h"

namespace kiln::reference {

enum Role : uint8_t { kX, kW, kY };
inline constexpr std::array kRoles = {kX, kW, kY};

inline constexpr uint64_t kDefaultSeed = 12345678;

// The buffers of a run are numbered: first by role, and then these.
enum Extra : uint8_t { kWorkspace = 3, kResidual, kBias, kChannelScales };
inline constexpr size_t kBufferCount = 7;

// A Fusion whose tensors are still to be made.
struct FusionOptions {
  enum class Residual : uint8_t { kNone, kSeparate, kInPlace };

  Fusion parameters = {};  // With no pointers.
  Residual residual = Residual::kNone;
  bool has_bias = false;
  bool has_channel_scales = false;  // They lie in [1/2, 3/2].
};

struct OperandOptions {
  Guard guard = Guard::kNone;
  uint64_t seed = kDefaultSeed;
  // Of fp32 inputs. With 12 or fewer, every product is exact in fp32.
  int significant_bits = 24;
  // Every sum is then exact, and Verify accepts no error but the last rounding,
  // except from RDNA 3's WMMA.
  bool small_integers = false;
  // Only reserves addresses, for tensors of any size. Nothing is filled in or
  // poisoned: inputs must be read through Operands::pattern.
  bool sparse = false;
  std::optional<FusionOptions> fusion = {};
  // For backward weights with a single weight in each filter. x is all ones, so
  // that dw is the gradient of a bias, and BiasGradientAt runs instead of the
  // plan.
  bool bias_gradient = false;
};

// The tensors and workspace of one run, in host memory.
//
// Each input holds a Pattern. The output, the workspace and all gaps are
// poison: NaN, or -2139062144 in an int32.
class Operands {
 public:
  static absl::StatusOr<Operands> Create(const Plan& plan,
                                         const OperandOptions& options = {});

  // The plan's algorithm and instructions, which the tolerance depends on.
  Winograd winograd() const { return winograd_; }
  MatrixArithmetic arithmetic() const { return arithmetic_; }
  // For running another plan of the same problem, with no more workspace.
  void ExpectAccuracyOf(const Plan& plan);
  // Whether small integers pass through the plan's transforms without rounding.
  bool keeps_integers() const { return keeps_integers_; }
  const Problem& problem() const { return problem_; }
  const Tensor& tensor(Role role) const;
  std::span<std::byte> bytes(size_t buffer) const {
    return memory_[buffer].bytes();
  }
  Role output() const;
  const OperandOptions& options() const { return options_; }
  // A residual holds the output's, which has no other use.
  const Pattern& pattern(Role role) const { return patterns_[role]; }

  using Addresses = std::array<std::byte*, kBufferCount>;
  Addresses addresses() const;  // Null for an empty x, w or y.
  Buffers buffers() const { return BuffersAt(addresses()); }
  // With no fusion. The output must not be w.
  Buffers BuffersWith(PreparedWeights w) const;
  Workspace workspace() const {
    return {memory_[kWorkspace].data(), bytes(kWorkspace).size()};
  }

  // These take the addresses of the buffers, or of copies of them.
  Buffers BuffersAt(const Addresses& addresses) const;
  Operation BiasGradientAt(const Addresses& addresses) const;

  // Whether int8 sums become an output of another type.
  bool rescales() const;

  // Whether the output starts as its own residual.
  bool is_in_place() const;

  // The byte that fills a poisoned output.
  std::byte poison() const;
  // Leaves a residual in place, if there is one.
  void PoisonOutputAndWorkspace() const;

 private:
  Operands(const Problem& problem, const OperandOptions& options)
      : problem_(problem), options_(options) {}

  void FillChannels() const;
  void Fill(Role role, std::span<std::byte> bytes) const;

  Problem problem_;
  OperandOptions options_;
  Winograd winograd_ = Winograd::kNone;
  MatrixArithmetic arithmetic_ = MatrixArithmetic::kIeee;
  bool keeps_integers_ = true;
  std::vector<Pattern> patterns_;  // By role.
  std::vector<GuardedBuffer> memory_;
};

// Calls `visit(offset, count)` for each range of elements that are neighbours
// in memory, in the order of their addresses. If the tensor overlaps itself,
// the ranges may overlap too, and come in any order.
void ForEachRange(const Tensor& tensor,
                  absl::FunctionRef<void(int64_t, int64_t)> visit);

// A place in a tensor. Dimensions past its rank are 0.
using Index = std::array<int64_t, 5>;

// The place of an element at `offset`, unless that is in a gap or outside.
std::optional<Index> IndexAt(const Tensor& tensor, int64_t offset);

}  // namespace kiln::reference

#endif  // KILN_BENCH_REFERENCE_OPERANDS_H_
