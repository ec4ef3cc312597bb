#include "bench/reference/operations/verify.h"

#include <cmath>
#include <cstddef>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "bench/reference/fusion.h"
#include "bench/reference/operations/bounded.h"
#include "bench/reference/operations/data.h"
#include "bench/reference/operations/exact.h"
#include "bench/reference/verify.h"

namespace kiln::reference {

Verdict Verify(const OperationData& data) {
  ExactOutputs outputs = ExactOutputsOf(data);
  Verdict verdict;
  for (const auto& [name, tensor] : data.spec().outputs) {
    const OperationData::Buffer& buffer = data.buffer(name);
    const Values actual = data.Read(name);
    const std::vector<Bounded>& results = outputs[name];
    for (size_t i = 0; i < actual.size(); ++i) {
      Bounded exact = results[i];
      if (tensor.alpha != 1) exact = tensor.alpha * exact;
      if (tensor.beta != 0) {
        exact = exact + tensor.beta * Bounded{buffer.before[i]};
      }
      const double error = Distance(tensor.type, actual[i], exact.value);
      const double tolerance = ToleranceAfterRounding(tensor.type, exact);
      if (error / tolerance <= verdict.error / verdict.tolerance) continue;
      verdict.error = error;
      verdict.tolerance = tolerance;
      if (error < tolerance) continue;
      verdict.failure = absl::StrFormat(
          "element %d of %s is %.9g, but the reference gives %.9g", i, name,
          actual[i], exact.value);
    }
    verdict.compared = verdict.elements += std::ssize(actual);
    if (!verdict.ok() || data.options().sparse) continue;
    const std::string failure = CheckPoison(
        buffer.tensor, buffer.memory.bytes(), OperationData::kPoison, false);
    if (!failure.empty()) {
      return Verdict::Failed(absl::StrCat("in ", name, ", ", failure));
    }
  }
  return verdict;
}

}  // namespace kiln::reference
