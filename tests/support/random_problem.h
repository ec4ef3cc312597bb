// Seeded random problems over Kiln's whole scope.

#ifndef KILN_TESTS_SUPPORT_RANDOM_PROBLEM_H_
#define KILN_TESTS_SUPPORT_RANDOM_PROBLEM_H_

#include <cstdint>
#include <initializer_list>
#include <iterator>
#include <optional>
#include <span>
#include <string>

#include "bench/reference/operands.h"
#include "kiln/convolution.h"
#include "kiln/problem.h"
#include "kiln/target.h"

namespace kiln::test {

// Unlike <random>'s distributions, this gives the same numbers everywhere.
class Random {
 public:
  explicit Random(uint64_t seed) : state_(reference::Scramble(seed + 1)) {}

  int64_t Between(int64_t min, int64_t max) {
    return min + static_cast<int64_t>(reference::Scramble(++state_) %
                                      (max - min + 1));
  }
  bool OneIn(int64_t count) { return Between(1, count) == 1; }
  int64_t OneOf(std::initializer_list<int64_t> values) {
    return values.begin()[Between(1, std::ssize(values)) - 1];
  }

 private:
  uint64_t state_;
};

// Every type that x and w may have, in the type table's order.
std::span<const DataType> OperandTypes();

// A valid convolution of at most a few million multiply-adds, with no empty
// tensor and one of `types`. A test that stores its results must list the types
// itself, because a new row of the type table would change what each seed
// gives.
Convolution RandomConvolution(Random& random,
                              std::span<const DataType> types = OperandTypes());

// A valid variation on `convolution`, of about its size, with some of what few
// layers have: a negative padding, an output padding that only the dilation
// allows, inputs that are broadcast or overlap themselves, or an empty tensor.
Convolution Unusual(Random& random, const Convolution& convolution);

// Forces every field of cpu_igemm, within its limits. Blocks are mostly tiny,
// so that a small problem crosses their edges.
std::string RandomConfig(Random& random, const Problem& problem,
                         const Target& target);

// The same in two steps: the yes-or-no fields that affect the bits, and then
// all the others. `order` may end in more fields, which override the random
// ones.
std::string RandomOrderFields(Random& random, const Problem& problem,
                              const Target& target);
std::string RandomConfigWith(Random& random, const Problem& problem,
                             const Target& target, const std::string& order);

// The same for cpu_winograd, which needs a floating-point problem.
std::string RandomWinogradConfig(Random& random, const Problem& problem,
                                 const Target& target);

// The same for gpu_igemm. It serves any layout, unless the tile may be large.
std::string RandomGpuConfig(Random& random, const Convolution& convolution,
                            bool with_large = false);

// Any that suits the floating-point `convolution`, with this activation.
reference::FusionOptions RandomFusion(Random& random,
                                      const Convolution& convolution,
                                      Activation activation);

// Gives an int8 `convolution` any Quantization. Returns a fusion that suits it,
// and leaves few outputs saturated.
std::optional<reference::FusionOptions> Quantize(Random& random,
                                                 Convolution& convolution);

std::string ToString(const Convolution& convolution);

}  // namespace kiln::test

#endif  // KILN_TESTS_SUPPORT_RANDOM_PROBLEM_H_
