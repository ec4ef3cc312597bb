// Each format_N.txt was saved by the release that brought in that format. Never
// edit one: it stands for what users have stored.

#include <cstddef>
#include <cstdint>
#include <fstream>
#include <iterator>
#include <string>
#include <string_view>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "gtest/gtest.h"
#include "kiln/kiln.h"
#include "miopen/miopen.h"
#include "tests/lib/miopen/client.h"

namespace kiln::test {
namespace {

std::string Stored() {
  std::ifstream file("tests/lib/miopen/format_1.txt", std::ios::binary);
  return {std::istreambuf_iterator<char>(file), {}};
}

miopenStatus_t Load(std::string_view bytes) {
  miopenSolution_t solution = nullptr;
  const miopenStatus_t status =
      miopenLoadSolution(&solution, bytes.data(), bytes.size());
  EXPECT_EQ(solution != nullptr, status == miopenStatusSuccess);
  miopenDestroySolution(solution);
  return status;
}

// With a checksum that fits the edit.
std::string Edited(std::string_view from, std::string_view to) {
  std::string text = Stored();
  text.resize(text.rfind("checksum "));
  EXPECT_EQ(absl::StrReplaceAll({{from, to}}, &text), 1) << from;
  uint64_t hash = 0xcbf29ce484222325;
  for (const char c : text) {
    hash = (hash ^ static_cast<uint8_t>(c)) * 0x100000001b3;
  }
  return absl::StrCat(text, "checksum ", absl::Hex(hash, absl::kZeroPad16),
                      "\n");
}

TEST(SavedSolutionTest, FormatOneLoadsAndRuns) {
  const std::string stored = Stored();
  miopenSolution_t solution = nullptr;
  ASSERT_SUCCESS(miopenLoadSolution(&solution, stored.data(), stored.size()));
  const Client c({.direction = Direction::kBackwardData,
                  .type = DataType::kFp16,
                  .batch = 2,
                  .in_channels = 4,
                  .out_channels = 6,
                  .groups = 2,
                  .input = {9, 8},
                  .filter = {3, 2},
                  .stride = {2, 1},
                  .dilation = {1, 2},
                  .pad = {1, 0},
                  .x_layout = Packed::kChannelsLast});
  ASSERT_SUCCESS(RunSolution(MakeHandle().get(), solution, c, {}));
  EXPECT_EQ(c.Failure(), "");
  miopenDestroySolution(solution);
}

TEST(SavedSolutionTest, AnyDamageIsNoticed) {
  const std::string stored = Stored();
  for (size_t i = 0; i < stored.size(); ++i) {
    EXPECT_NE(Load(std::string_view(stored).substr(0, i)), miopenStatusSuccess);
    std::string flipped = stored;
    flipped[i] = static_cast<char>(flipped[i] ^ 1 << i % 8);
    EXPECT_NE(Load(flipped), miopenStatusSuccess) << i;
  }
  EXPECT_TRUE(
      Refused(Load(stored + "x"), miopenStatusInvalidValue, "checksum"));
  EXPECT_TRUE(Refused(Load("\x82\xa6header"), miopenStatusInvalidValue,
                      "not a solution that Kiln saved"));
}

TEST(SavedSolutionTest, ASoundFileStillPassesTheLimits) {
  constexpr miopenStatus_t kBad = miopenStatusBadParm;
  ASSERT_SUCCESS(Load(Edited("block_depth=144", "block_depth=768")));
  EXPECT_TRUE(Refused(Load(Edited("block_depth=144", "block_depth=769")), kBad,
                      "block_depth is 769"));
  EXPECT_TRUE(Refused(Load(Edited("kiln-solution 1", "kiln-solution 2")),
                      miopenStatusVersionMismatch, "format 2"));
  EXPECT_TRUE(
      Refused(Load(Edited("cpu_igemm", "other")), kBad, "solver is 'other'"));
  EXPECT_TRUE(
      Refused(Load(Edited("portable", "z80")), kBad, "target is 'z80'"));
  EXPECT_TRUE(
      Refused(Load(Edited("x 0 4 2 4 9", "x 0 4 3 4 9")), kBad, "y is"));
  EXPECT_TRUE(Refused(Load(Edited("x 0 4", "x 0 9")), miopenStatusInvalidValue,
                      "malformed"));
  EXPECT_TRUE(Refused(Load(Edited("convolution 0 2 2", "convolution 0 2 7")),
                      miopenStatusInvalidValue, "malformed"));
  EXPECT_TRUE(Refused(Load(Edited("convolution 0 2", "convolution 0 0")), kBad,
                      "0 groups"));
}

}  // namespace
}  // namespace kiln::test
