#include "lib/miopen/convolution/saved_solution.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "kiln/kiln.h"
#include "lib/client/plan_text.h"
#include "lib/client/solutions.h"
#include "lib/miopen/descriptors/descriptors.h"
#include "lib/miopen/descriptors/layer.h"

namespace kiln::c_api {
namespace {

constexpr int64_t kFormat = 1;

// The format lists these structures' words in order.
static_assert(sizeof(Geometry) == 15 * sizeof(int64_t) &&
              sizeof(miopenTensorDescriptor) == 12 * sizeof(int64_t));

template <typename T>
using WordsOf = std::array<int64_t, sizeof(T) / sizeof(int64_t)>;

template <typename T>
std::string Line(std::string_view name, const T& value) {
  return absl::StrCat(
      name, " ", absl::StrJoin(std::bit_cast<WordsOf<T>>(value), " "), "\n");
}

std::string ChecksumLine(std::string_view text) {
  uint64_t hash = 0xcbf29ce484222325;
  for (const char c : text) {
    hash = (hash ^ static_cast<uint8_t>(c)) * 0x100000001b3;
  }
  return absl::StrCat("checksum ", absl::Hex(hash, absl::kZeroPad16), "\n");
}

// Takes lines from the front of a text. After one that is wrong, `ok` is false.
class Reader {
 public:
  explicit Reader(std::string_view text) : rest_(text) {}

  bool ok() const { return ok_; }
  bool IsAt(std::string_view name) const { return rest_.starts_with(name); }

  std::string_view Text(std::string_view name) {
    std::string_view line = TakeUpTo('\n', rest_);
    ok_ = ok_ && TakeUpTo(' ', line) == name;
    return line;
  }

  template <typename T>
  T Numbers(std::string_view name) {
    std::string_view line = Text(name);
    WordsOf<T> words = {};
    for (int64_t& word : words) {
      ok_ = ok_ && absl::SimpleAtoi(TakeUpTo(' ', line), &word);
    }
    ok_ = ok_ && line.empty();
    return std::bit_cast<T>(words);
  }

 private:
  static std::string_view TakeUpTo(char end, std::string_view& text) {
    const std::string_view taken = text.substr(0, text.find(end));
    text.remove_prefix(std::min(taken.size() + 1, text.size()));
    return taken;
  }

  std::string_view rest_;
  bool ok_ = true;
};

// What the descriptors' setters guarantee, and Layer relies on.
bool IsInRange(const Layer& layer) {
  const auto is_valid = [](const miopenTensorDescriptor& tensor) {
    return tensor.rank >= 3 && tensor.rank <= 5 &&
           std::ranges::min(tensor.lengths) >= 1;
  };
  return layer.direction >= 0 && layer.direction <= 2 &&
         layer.geometry.axes >= 1 && layer.geometry.axes <= 3 &&
         layer.fp16_alt_impl >= -1 && layer.fp16_alt_impl <= 1 &&
         layer.int8.x_zero_point >= -128 && layer.int8.x_zero_point <= 255 &&
         is_valid(layer.x) && is_valid(layer.w) && is_valid(layer.y);
}

}  // namespace

std::string Save(const miopenSolution& solution) {
  const auto& [layer, found] = solution;
  std::string text = Line("kiln-solution", kFormat) +
                     Line("direction", layer.direction) +
                     Line("convolution", layer.geometry) + Line("x", layer.x) +
                     Line("w", layer.w) + Line("y", layer.y);
  absl::StrAppend(&text, "target ", client::TargetName(found.plan.target()),
                  "\nsolver ", found.plan.solver(), "\n", Line("id", found.id),
                  "config ", found.plan.config(), "\n");
  if (layer.fp16_alt_impl >= 0) {
    text += Line("fp16_alt_impl", layer.fp16_alt_impl);
  }
  if (layer.int8 != Int8Options()) text += Line("quantization", layer.int8);
  return text + ChecksumLine(text);
}

absl::StatusOr<miopenSolution> Load(std::string_view bytes) {
  Reader reader(bytes);
  const auto format = reader.Numbers<int64_t>("kiln-solution");
  if (!reader.ok()) {
    return absl::OutOfRangeError(
        "these bytes are not a solution that Kiln saved");
  }
  if (format != kFormat) {
    return absl::AbortedError(absl::StrCat("the solution has format ", format,
                                           ", but Kiln ", kVersion,
                                           " reads only ", kFormat));
  }
  const std::string_view checked = bytes.substr(0, bytes.rfind("checksum "));
  if (bytes.substr(checked.size()) != ChecksumLine(checked)) {
    return absl::OutOfRangeError(
        "the solution is damaged: its checksum is wrong");
  }

  Layer layer = {reader.Numbers<int64_t>("direction"),
                 reader.Numbers<Geometry>("convolution"),
                 reader.Numbers<miopenTensorDescriptor>("x"),
                 reader.Numbers<miopenTensorDescriptor>("w"),
                 reader.Numbers<miopenTensorDescriptor>("y")};
  const absl::StatusOr<Target> target = Target::Parse(reader.Text("target"));
  const std::string_view solver = reader.Text("solver");
  const auto id = reader.Numbers<uint64_t>("id");
  const std::string_view config = reader.Text("config");
  if (reader.IsAt("fp16_alt_impl")) {
    layer.fp16_alt_impl = reader.Numbers<int64_t>("fp16_alt_impl");
  }
  if (reader.IsAt("quantization")) {
    layer.int8 = reader.Numbers<Int8Options>("quantization");
  }
  if (!reader.ok() || !IsInRange(layer)) {
    return absl::OutOfRangeError("the solution is malformed");
  }

  if (!target.ok()) return target.status();
  const absl::StatusOr<Problem> problem = layer.ToProblem();
  if (!problem.ok()) return problem.status();
  const absl::StatusOr<Plan> plan =
      client::RemakePlan(*problem, *target, solver, config);
  if (!plan.ok()) return plan.status();
  return miopenSolution{layer, {*plan, id}};
}

}  // namespace kiln::c_api
