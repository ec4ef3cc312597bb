// oneDNN as a second oracle: its results must pass the reference's check too.
// So the reference, and with it Kiln, means what everyone else does.

#include <cstdint>
#include <map>

#include "absl/strings/str_cat.h"
#include "bench/reference/operations/data.h"
#include "bench/reference/operations/spec.h"
#include "bench/reference/operations/verify.h"
#include "bench/suites/onednn_operations.h"
#include "gtest/gtest.h"
#include "kiln/kiln.h"
#include "tests/support/machines.h"
#include "tests/support/random_problem.h"

namespace kiln::test {
namespace {

using enum reference::OperationKind;

TEST(OneDnnTest, AgreesWithKilnAndTheReference) {
  constexpr reference::OperationKind kKinds[] = {kPool,
                                                 kPoolBackward,
                                                 kLocalResponseNorm,
                                                 kBatchNormInference,
                                                 kBatchNormTraining,
                                                 kBatchNormBackward,
                                                 kSoftmaxForward,
                                                 kSoftmaxBackward};
  for (uint64_t seed = 0; seed < 320; ++seed) {
    Random random(seed);
    Dims lengths = {random.Between(1, 3), random.Between(2, 40)};
    for (int64_t i = random.Between(1, 3); i > 0; --i) {
      lengths.push_back(random.Between(4, 9));
    }
    reference::OperationSpec spec = {
        .kind = kKinds[seed % 8],
        .pooling = {static_cast<Pooling::Kind>(random.Between(0, 2)),
                    {random.Between(2, 4)},
                    {random.Between(1, 3)},
                    {random.Between(0, 1)}},
        .response = {random.OneOf({3, 5}), 0.7F, 0.75F, 2, random.OneIn(2)},
        .softmax = {{random.Between(1, 2)}, random.OneIn(2)},
        .spread = 3};
    spec.AddTensors({nullptr, lengths, DataType::kFp32,
                     static_cast<Packed>(random.Between(0, 1))});
    // oneDNN has none of these, or has them in a form of its own.
    for (const char* name : {"indexes", "running_mean", "running_variance"}) {
      spec.outputs.erase(name);
    }
    SCOPED_TRACE(absl::StrCat("seed ", seed, ": ", spec.ToString()));
    auto data = reference::OperationData::Create(spec, {.seed = seed}).value();
    const auto onednn = bench::PrepareOneDnn(data, 1);
    ASSERT_EQ(onednn.status(), absl::OkStatus());
    onednn->run();
    onednn->finish();
    // oneDNN's exponential and logarithm are less accurate than Kiln's must be.
    const reference::Verdict theirs = reference::Verify(data);
    ASSERT_LT(theirs.error, 8 * theirs.tolerance)
        << theirs.failure << " in " << onednn->implementation;
    data.Reset();
    NativeMachine().Run(data);
    ASSERT_EQ(reference::Verify(data).failure, "");
  }
}

}  // namespace
}  // namespace kiln::test
