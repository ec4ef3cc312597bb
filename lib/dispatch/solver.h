// A solver is one algorithm on one back end. docs/extending.md has the steps
// for adding one.
//
// The dispatcher talks to it in up to three stages, each dearer than the last:
//
//   Solver::Screen     Is this kind of problem yours, and what would it cost at
//                      the very least?
//   Solver::Analyse    Work out all that your configurations have in common.
//   Analysis::Search   List your configurations, with their workspace and cost;
//   or Judge           or do that for this one, from a table or the caller.
//
// All of it is integer arithmetic, and none of it allocates.

#ifndef KILN_LIB_DISPATCH_SOLVER_H_
#define KILN_LIB_DISPATCH_SOLVER_H_

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <span>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "kernels/correlation.h"
#include "kiln/internal/choice.h"
#include "kiln/internal/shape.h"
#include "kiln/internal/type_table.h"
#include "kiln/plan.h"
#include "kiln/target.h"
#include "lib/core/lowering.h"
#include "lib/dispatch/limit.h"
#include "tables/record.h"

namespace kiln::internal {

enum class Backend : uint8_t { kCpu, kGpu };

// With MIOpen's numbers.
enum class Algorithm : uint8_t {
  kDirect = 1,
  kWinograd = 3,
  kImplicitGemm = 5,
};

// The bytes of all three tensors without their gaps, counted in the inputs'
// type.
constexpr int64_t TensorBytes(const Shape& shape) {
  const auto volume = [](const Spatial& s) { return s[0] * s[1] * s[2]; };
  const auto bytes = [&](int64_t elements_of_group) {
    // So that the three can be added.
    return std::min(elements_of_group * shape.groups, int64_t{1} << 58) *
           SizeOf(shape.type);
  };
  return bytes(shape.batch * shape.in_channels * volume(shape.input)) +
         bytes(shape.batch * shape.out_channels * volume(shape.output)) +
         bytes(shape.in_channels * shape.out_channels * volume(shape.filter));
}

// What solvers are asked about. Set only the first four fields; the rest
// follows from them.
struct Request {
  const Shape& shape;
  const Target& target;
  // If set, `shape` is one sample, and the configuration will serve any batch.
  // The limits must then refuse one that would not give that sample's bits, or
  // not fit the same workspace, in every batch.
  bool batch_invariant = false;
  // Policy::fp16_as_bf16, or false where that has no effect.
  bool fp16_as_bf16 = false;

  // Every solver starts from these.
  int64_t phases = PhaseCount(shape);
  int64_t tensor_bytes = TensorBytes(shape);
  // The sub-problem with the most rows and the most K.
  kernels::Correlation largest = Lowering(shape, false).LargestSubProblem();
};

// Receives the configurations of a search.
class Candidates {
 public:
  static constexpr int64_t kNoBound = std::numeric_limits<int64_t>::max();

  // Of equal costs, the first to be added wins.
  virtual void Add(const Config& config, const Verdict& verdict) = 0;

  // A configuration that is sure to cost more than this cannot win, and need
  // not be added. The bound falls as cheaper ones are.
  int64_t bound() const { return bound_; }

 protected:
  explicit Candidates(int64_t bound) : bound_(bound) {}
  ~Candidates() = default;

  void set_bound(int64_t bound) { bound_ = bound; }

 private:
  int64_t bound_;
};

using ConfigVisitor = absl::FunctionRef<void(const Config&)>;

// What one solver has worked out about one request.
class Analysis {
 public:
  // `config` may hold any values at all.
  virtual Verdict Judge(const Config& config) const = 0;

  // Adds the configurations that the cost model chooses from, each with what
  // Judge would say. With a back end's implicit GEMM, which serves every
  // problem, at least one of them needs no workspace.
  virtual void Search(Candidates& candidates) const = 0;

  // Lists further ones for the tuner, which has time to try more.
  virtual void ForEachExtraConfig(ConfigVisitor /*visit*/) const {}

  // Lists a configuration for each of MIOpen's entries that suggests one.
  virtual void ForEachImport(const tables::Record& /*record*/,
                             ConfigVisitor /*visit*/) const {}

 protected:
  ~Analysis() = default;
};

using AnalysisUser = absl::FunctionRef<void(const Analysis&)>;

// The names of a solver's fields, in the order in which a Config holds them.
class FieldNames : public std::span<const std::string_view> {
 public:
  template <size_t kCount>
  // NOLINTNEXTLINE(google-explicit-constructor): it stands for the array.
  constexpr FieldNames(const std::string_view (&names)[kCount])
      : std::span<const std::string_view>(names) {
    static_assert(kCount <= kMaxFields, "a Config has no room for so many");
  }
};

class Solver {
 public:
  struct Traits {
    std::string_view name;
    int id;  // Never reused: users store it.
    Backend backend;
    Algorithm algorithm;
    Winograd winograd;  // What Policy::winograd must allow.
    FieldNames fields;
    // All that Screen and Judge can refuse with. A test seeks the edge of each.
    std::span<const Limit* const> limits;
    // MIOpen's names for the equivalent solver. A final * stands for anything.
    // miopen_solvers.cc has their numbers.
    std::span<const std::string_view> aliases = {};
    // The fields from this one on came after configurations had been stored. A
    // text that names all the others means 0 for those that it leaves out, so 0
    // must keep the earlier meaning.
    size_t first_added_field = kMaxFields;
  };

  const Traits& traits() const { return traits_; }

  // Checks the limits that concern the problem alone. If they pass, the cost is
  // a lower bound on that of every configuration, forced ones included. A
  // solver whose bound exceeds another's offer is never analysed.
  virtual Verdict Screen(const Request& /*request*/) const { return {}; }

  // Makes an Analysis on the stack, and calls `use` with it. Requires a request
  // that passes Screen.
  virtual void Analyse(const Request& request, AnalysisUser use) const = 0;

  // The share of the multiplies that only fills up tiles. It is for reports.
  // Requires a configuration that passes the limits.
  virtual double RoundUpShare(const Request& request,
                              const Config& config) const = 0;

 protected:
  // Solvers are constants, so that none needs start-up or exit code.
  explicit constexpr Solver(const Traits& traits) : traits_(traits) {}
  ~Solver() = default;

 private:
  Traits traits_;
};

// Solver::RoundUpShare for the plan's solver and configuration.
double RoundUpShare(const Plan& plan);

// Every solver of this library. Ties in cost go to the earlier.
std::span<const Solver* const> Solvers();

}  // namespace kiln::internal

#endif  // KILN_LIB_DISPATCH_SOLVER_H_
