// A solver is one algorithm on one back end. To add one, write a file under
// solvers/ and list it in solver_list.cc.

#ifndef KILN_LIB_DISPATCH_SOLVER_H_
#define KILN_LIB_DISPATCH_SOLVER_H_

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "kiln/convolution.h"
#include "kiln/internal/choice.h"
#include "kiln/internal/shape.h"
#include "kiln/plan.h"
#include "kiln/target.h"
#include "tables/table.h"

namespace kiln::internal {

enum class Backend : uint8_t { kCpu, kGpu };

// With MIOpen's numbers.
enum class Algorithm : uint8_t {
  kDirect = 1,
  kWinograd = 3,
  kImplicitGemm = 5,
};

struct Request {
  const Shape& shape;
  const Target& target;
  // If set, `shape` is one sample, and the configuration will serve any batch.
  // The limits must then refuse one that would not give that sample's bits, or
  // not fit the same workspace, in every batch.
  bool batch_invariant = false;
};

// A value and the range that it must be in, both ends included.
struct Reading {
  int64_t value = 0;
  int64_t min = 0;
  int64_t max = 0;
};

// A named bound. A solver's limits are read in order, up to the first that
// fails, so each may assume those before it.
struct Limit {
  std::string_view name;
  std::string_view reason;
  Reading (*read)(const Request&, const Config&);
};

inline constexpr Limit kFloatingPoint = {
    "integer_type", "the solver sums only in fp32",
    [](const Request& request, const Config&) {
      return Reading{request.shape.type == DataType::kInt8 ? 1 : 0, 0, 0};
    }};

class Solver {
 public:
  struct Traits {
    std::string_view name;
    int id;  // Never reused: users store it.
    Backend backend;
    Algorithm algorithm;
    Winograd winograd;  // What Policy::winograd must allow.
    std::span<const std::string_view> fields;
    std::span<const Limit> limits;
    // MIOpen's names and numbers for its like. A final * stands for anything.
    std::span<const std::string_view> aliases = {};
  };

  const Traits& traits() const { return traits_; }

  // Lists the configurations for the cost model to choose from. They need not
  // pass the limits; at least one of them needs no workspace.
  virtual void ForEachConfig(
      const Request& request,
      absl::FunctionRef<void(const Config&)> visit) const = 0;

  // Lists further ones for the tuner, which has time to try more.
  virtual void ForEachExtraConfig(
      const Request& /*request*/,
      absl::FunctionRef<void(const Config&)> /*visit*/) const {}

  // The configuration that a record of MIOpen's suggests, if any.
  virtual std::optional<Config> Import(const Request& /*request*/,
                                       const tables::Table& /*table*/,
                                       const tables::Record& /*record*/) const {
    return std::nullopt;
  }

  // These require a configuration that passes the limits.

  virtual int64_t Workspace(const Request& request,
                            const Config& config) const = 0;

  // Modelled nanoseconds; for a CPU, those of one core.
  virtual int64_t Cost(const Request& request, const Config& config) const = 0;

  // The share of the multiplies that only fills up tiles. It is for reports.
  virtual double RoundUpShare(const Request& request,
                              const Config& config) const = 0;

 protected:
  // Solvers are constants, so that none needs start-up or exit code.
  explicit constexpr Solver(const Traits& traits) : traits_(traits) {}
  ~Solver() = default;

 private:
  Traits traits_;
};

// That of the plan's solver and configuration.
double RoundUpShare(const Plan& plan);

// Every solver of this library. Ties in cost go to the earlier.
std::span<const Solver* const> Solvers();

}  // namespace kiln::internal

#endif  // KILN_LIB_DISPATCH_SOLVER_H_
