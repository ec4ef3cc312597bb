// Each *_fuzzer.cc defines Fuzz and Seeds. It is linked to libFuzzer under
// --config=fuzz, and otherwise to a test that tries its seeds and seeded
// changes to them.

#ifndef KILN_TESTS_FUZZ_FUZZ_H_
#define KILN_TESTS_FUZZ_FUZZ_H_

#include <string>
#include <string_view>
#include <vector>

#include "kiln/kiln.h"

namespace kiln::fuzz {

// Returns whether the input was accepted. Aborts if the code under test breaks
// a promise.
bool Fuzz(std::string_view input);

// Inputs that are accepted.
std::vector<std::string> Seeds();

void Require(bool condition, std::string_view promise);

// Returns whether the problem is valid, in which case it must have a plan whose
// first launches are inside HIP's limits.
bool Plans(const Convolution& convolution, const Target& target,
           const Policy& policy);

// The same for each problem of a file that the driver reads. Returns whether
// any was valid.
bool PlansFile(std::string_view bytes);

}  // namespace kiln::fuzz

#endif  // KILN_TESTS_FUZZ_FUZZ_H_
