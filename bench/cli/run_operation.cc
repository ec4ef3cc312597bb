#include "bench/cli/run_operation.h"

#include <ostream>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "bench/cli/harness.h"
#include "bench/problems/flags.h"
#include "bench/problems/memory_limit.h"
#include "bench/problems/operation_command.h"
#include "bench/reference/guarded_buffer.h"
#include "bench/reference/operations/data.h"
#include "bench/reference/operations/spec.h"
#include "bench/reference/operations/verify.h"

namespace kiln::bench {
namespace {

using reference::OperationData;
using enum reference::OperationKind;

// How MIOpenDriver speaks of a pass.
struct Words {
  std::string_view timing;
  std::string_view check = timing;
  bool has_min_and_avg = false;
};

Words WordsFor(reference::OperationKind kind) {
  switch (kind) {
    case kPool:
      return {"Forward Pooling"};
    case kPoolBackward:
      return {"Backward Pooling"};
    case kSoftmaxForward:
      return {"Forward Softmax"};
    case kSoftmaxBackward:
      return {"Backward Softmax"};
    case kActivate:
      return {.timing = "Forward Activation", .has_min_and_avg = true};
    case kActivateBackward:
      return {.timing = "Backward Activation", .has_min_and_avg = true};
    case kBatchNormBackward:
      return {"Backward Batch Normalization", "Backwards Prop Batch Norm",
              true};
    default:
      return {"Forward Batch Normalization", "Forward Batch Norm", true};
  }
}

std::string TimingLines(const OperationData& data, const Flags& flags,
                        double milliseconds) {
  const Words words = WordsFor(data.spec().kind);
  std::string lines;
  if (flags.wall != 0) {
    lines = absl::StrFormat("Wall-clock Time %s Elapsed: %f ms\n", words.timing,
                            milliseconds);
  }
  const std::string_view measure = !words.has_min_and_avg ? ""
                                   : flags.iter == 1      ? "Min "
                                                          : "Avg ";
  absl::StrAppendFormat(
      &lines,
      "GPU Kernel %sTime %s Elapsed: %f ms\nstats: name, bytes, GB/s, "
      "timeMs\nstats: %s, %d, %.0f, %f\n",
      measure, words.timing, milliseconds, NameOf(data.spec().kind),
      data.Traffic(), static_cast<double>(data.Traffic()) / milliseconds / 1e6,
      milliseconds);
  return lines;
}

// Runs once and verifies, and only then times, since an output that blends
// changes with each run.
absl::StatusOr<bool> RunPass(Harness& harness, const OperationCommand& command,
                             const OperationData& data, std::ostream& out) {
  const Flags& flags = command.flags;
  Flags once = flags;
  once.iter = 1;
  absl::StatusOr<Outcome> outcome = harness.Execute(data, command.target, once);
  reference::Verdict verdict;
  if (absl::IsDataLoss(outcome.status())) {
    verdict = reference::Verdict::Failed(outcome.status().message());
  } else if (!outcome.ok()) {
    return outcome.status();
  } else {
    out << outcome->notes;
    if (flags.verify == 1) verdict = reference::Verify(data);
  }
  if (verdict.ok() && harness.MeasuresTime()) {
    if (flags.iter > 1) outcome = harness.Execute(data, command.target, flags);
    if (!outcome.ok()) return outcome.status();
    if (flags.time != 0) out << TimingLines(data, flags, outcome->milliseconds);
  }
  const std::string_view check = WordsFor(data.spec().kind).check;
  if (!verdict.ok()) {
    out << absl::StrCat(check, ": ", verdict.failure, "\n", check,
                        " verification FAILED\n");
  } else if (flags.verify == 1) {
    out << check << " Verifies on CPU and GPU"
        << (check.ends_with("Norm") ? ".\n" : "\n");
  }
  out << std::flush;
  return verdict.ok();
}

}  // namespace

absl::StatusOr<bool> RunOperationCommand(Harness& harness,
                                         const OperationCommand& command,
                                         std::string_view heading,
                                         std::ostream& out) {
  absl::Status status = harness.CheckTarget(command.target);
  for (const reference::OperationSpec& spec : command.passes) {
    status.Update(spec.Check());
    if (status.ok()) status = CheckFitsInMemory(spec);
  }
  if (!status.ok()) return status;
  out << heading << std::flush;
  bool verified = true;
  for (const reference::OperationSpec& spec : command.passes) {
    const auto data = OperationData::Create(
        spec, {static_cast<reference::Guard>(command.flags.gpubuffer_check)});
    if (!data.ok()) return data.status();
    absl::StatusOr<bool> passed = RunPass(harness, command, *data, out);
    if (!passed.ok()) return passed;
    verified = verified && *passed;
  }
  return verified;
}

}  // namespace kiln::bench
