// Gives the C API's calls their plans.

#ifndef KILN_LIB_MIOPEN_CONVOLUTION_PLANNER_H_
#define KILN_LIB_MIOPEN_CONVOLUTION_PLANNER_H_

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <vector>

#include "absl/status/statusor.h"
#include "kiln/plan.h"
#include "kiln/target.h"
#include "lib/miopen/descriptors/layer.h"
#include "miopen/miopen.h"

namespace kiln::c_api {

inline constexpr uint64_t kAnyWorkspace = SIZE_MAX;

// A solution's id is its solver's, plus this for the solver's best plan with no
// workspace, if its best of all needs some. Users store both.
inline constexpr uint64_t kWithoutWorkspace = uint64_t{1} << 32;

struct Solution {
  miopenConvAlgorithm_t algorithm() const;
  float milliseconds() const;  // Modelled.

  Plan plan;
  uint64_t id;
};

// What a call asks for.
struct Wish {
  // The solution with this id, if there is one.
  static Wish ForId(uint64_t id) { return {1, id, kAnyWorkspace}; }
  // The algorithm's fastest plan within `workspace`, or else any algorithm's.
  static Wish ForAlgorithm(int algorithm, uint64_t workspace) {
    return {0, static_cast<uint64_t>(algorithm), workspace};
  }

  uint64_t is_id;
  uint64_t number;
  uint64_t workspace;
};

// Its answers depend on its target and policy alone. It remembers recent ones
// only to be quick. Several threads may ask at once.
class Planner {
 public:
  explicit Planner(const Target& target);

  const Target& target() const { return target_; }
  const Policy& policy() const { return policy_; }
  void Reset(const Target& target, Policy policy);

  // Each solver's best within `workspace` and its best with none, fastest
  // first. There are from 1 to 10, and one of them needs no workspace unless
  // the policy forces some.
  absl::StatusOr<std::vector<Solution>> Rank(
      const Layer& layer, uint64_t workspace = kAnyWorkspace) const;

  absl::StatusOr<Plan> Choose(const Layer& layer, const Wish& wish);

 private:
  static constexpr size_t kWays = 4;
  static constexpr size_t kSlots = 1024;

  using Key =
      std::array<uint64_t, (sizeof(Layer) + sizeof(Wish)) / sizeof(uint64_t)>;

  // Left uninitialised, so that only the pages in use exist.
  struct Slot {
    Key key;
    std::array<std::byte, sizeof(Plan)> plan;
  };

  absl::StatusOr<Plan> ChooseAfresh(const Layer& layer, const Wish& wish) const;

  Target target_;
  Policy policy_;
  std::mutex mutex_;
  std::array<uint32_t, kSlots> tags_ = {};  // 0 for an empty slot.
  std::unique_ptr<Slot[]> slots_;
  size_t misses_ = 0;
};

}  // namespace kiln::c_api

#endif  // KILN_LIB_MIOPEN_CONVOLUTION_PLANNER_H_
