#include "tables/key_parser.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "kiln/data_type.h"
#include "kiln/internal/type_table.h"
#include "tables/key.h"
#include "tables/text_file.h"

namespace kiln::tables {
namespace {

// Calls `visit` with a reference to each numeric field, in the text's order.
template <typename KeyRef, typename Visitor>
constexpr void ForEachNumber(KeyRef& key, Visitor visit) {
  const auto triple = [&](const char* name, auto& values) {
    for (auto& value : values) visit(name, value);
  };
  visit("spatial rank", key.spatial_rank);
  visit("input channels", key.in_channels);
  triple("input size", key.input);
  triple("filter size", key.filter);
  visit("output channels", key.out_channels);
  visit("batch", key.batch);
  triple("padding", key.pad);
  triple("stride", key.stride);
  triple("dilation", key.dilation);
  visit("bias", key.bias);
  visit("groups", key.groups);
}

// A '-' that starts a number is its sign. So "32--5--5-7x7--1x-1" has the
// fields 32, -5, -5, 7x7 and -1x-1.
std::vector<std::string_view> SplitAtDashes(std::string_view text) {
  std::vector<std::string_view> fields;
  size_t begin = 0;
  for (size_t i = 1; i < text.size(); ++i) {
    if (text[i] != '-' || i == begin || text[i - 1] == 'x') continue;
    fields.push_back(text.substr(begin, i - begin));
    begin = i + 1;
  }
  fields.push_back(text.substr(begin));
  return fields;
}

// Hands out a key's fields in order, and keeps the first error.
class FieldReader {
 public:
  explicit FieldReader(std::vector<std::string_view> fields)
      : fields_(std::move(fields)) {}

  size_t size() const { return fields_.size(); }
  std::string_view field(size_t index) const { return fields_[index]; }
  const absl::Status& status() const { return status_; }

  int32_t Number(std::string_view name) { return Number(name, Next()); }

  // `rank` fields, depth first.
  KeyTriple Sizes(std::string_view name, int32_t rank) {
    const int32_t depth = rank == 3 ? Number(name) : 1;
    return {Number(name), Number(name), depth};
  }

  // One field such as "3x3" or "1x3x3", depth first.
  KeyTriple Joined(std::string_view name, int32_t rank, int32_t flat_depth) {
    const std::string_view text = Next();
    const std::vector<std::string_view> parts = absl::StrSplit(text, 'x');
    if (std::cmp_not_equal(parts.size(), rank)) {
      Fail(absl::StrCat(name, " ", Quote(text), " needs ", rank, " values"));
      return {};
    }
    return {Number(name, parts[rank - 2]), Number(name, parts[rank - 1]),
            rank == 3 ? Number(name, parts[0]) : flat_depth};
  }

  KeyLayout Layout(int32_t rank) {
    const std::string_view text = Next();
    if (IsOneOf(text, {rank == 3 ? "NDHWC" : "NHWC"})) {
      return KeyLayout::kChannelsLast;
    }
    if (rank == 2 && IsOneOf(text, {"CHWN"})) return KeyLayout::kBatchLast;
    if (IsOneOf(text, {"NCHWc", "CHWNc"})) {
      Lack("layout", text);
    } else if (!IsOneOf(text, {rank == 3 ? "NCDHW" : "NCHW"})) {
      Fail(absl::StrCat(Quote(text), " is not a ", rank, "-D layout"));
    }
    return KeyLayout::kChannelsFirst;
  }

  DataType Type() {
    const std::string_view text = Next();
    for (const internal::TypeInfo& info : internal::kTypes) {
      // Some keys name only the operands' type: INT8 for INT8INT8INT32.
      if (info.is_operand && IsOneOf(text, {info.key_name, info.name})) {
        return info.type;
      }
    }
    // What is left is valid if it is a sequence of MIOpen's type names.
    std::string_view rest = text;
    const std::initializer_list<std::string_view> names = {
        "FP32", "FP16", "BF16", "INT8", "INT32", "INT64", "FP64", "FP8", "BF8"};
    while (std::ranges::any_of(names, [&](std::string_view name) {
      return absl::ConsumePrefix(&rest, name);
    })) {
    }
    if (rest.empty() && !text.empty()) {
      Lack("data type", text);
    } else {
      Fail(absl::StrCat(Quote(text), " is not a data type"));
    }
    return DataType::kFp32;
  }

  KeyDirection Direction(std::string_view text) {
    if (text == "B") return KeyDirection::kBackwardData;
    if (text == "W") return KeyDirection::kBackwardWeights;
    if (text != "F") {
      Fail(absl::StrCat("direction ", Quote(text), " is not F, B or W"));
    }
    return KeyDirection::kForward;
  }

  std::string_view Next() { return fields_[next_++]; }

  int32_t Number(std::string_view name, std::string_view text) {
    int32_t number = 0;
    if (!absl::SimpleAtoi(text, &number)) {
      status_.Update(ParseNumber(name, text, 0).status());
    }
    return number;
  }

  void Fail(std::string_view message) {
    status_.Update(absl::InvalidArgumentError(message));
  }

  void Lack(std::string_view what, std::string_view text) {
    status_.Update(absl::UnimplementedError(
        absl::StrCat("Kiln lacks the ", what, " ", Quote(text))));
  }

 private:
  static bool IsOneOf(std::string_view text,
                      std::initializer_list<std::string_view> words) {
    return std::ranges::any_of(words, [&](std::string_view word) {
      return absl::EqualsIgnoreCase(text, word);
    });
  }

  std::vector<std::string_view> fields_;
  size_t next_ = 0;
  absl::Status status_;
};

absl::Status CheckAtLeast(int32_t minimum, std::string_view name,
                          int32_t value) {
  if (value >= minimum) return absl::OkStatus();
  return absl::OutOfRangeError(
      absl::StrCat(name, " is ", value, "; it must be at least ", minimum));
}

// Refuses the numbers that no convolution of MIOpen's has.
absl::Status CheckPossible(const Key& key) {
  absl::Status status;
  ForEachNumber(key, [&](std::string_view name, const int32_t& value) {
    const bool unused_depth =
        key.spatial_rank == 2 &&
        (&value == &key.stride[2] || &value == &key.dilation[2]);
    const bool may_be_zero =
        name == "padding" || name == "bias" || unused_depth;
    status.Update(CheckAtLeast(may_be_zero ? 0 : 1, name, value));
  });
  return status;
}

}  // namespace

absl::StatusOr<int32_t> ParseNumber(std::string_view name,
                                    std::string_view text, int32_t minimum) {
  int32_t value = 0;
  if (!absl::SimpleAtoi(text, &value) || value < minimum) {
    return absl::InvalidArgumentError(
        absl::StrCat(name, " is ", Quote(text), "; it must be a number from ",
                     minimum, " to 2^31 - 1"));
  }
  return value;
}

bool IsDashedKey(std::string_view text) {
  // Each form starts with a number, and then its own separator.
  const size_t separator = text.find_first_not_of("0123456789", 1);
  return separator != std::string_view::npos && text[separator] == '-';
}

absl::StatusOr<Key> ParsePerfDbKey(std::string_view text) {
  if (IsDashedKey(text)) {
    const absl::StatusOr<FindDbKey> dashed = ParseFindDbKey(text);
    if (!dashed.ok()) return dashed.status();
    return dashed->key;
  }
  constexpr size_t kFields = 24;
  // TF32 only permits less precision than fp32, so Kiln reads it as fp32.
  FieldReader reader(absl::StrSplit(absl::StripSuffix(text, "xTF32"), 'x'));
  if (reader.size() != kFields) {
    return absl::InvalidArgumentError(
        absl::StrCat("a perf-db key has ", kFields, " fields, but ",
                     Quote(text), " has ", reader.size()));
  }
  Key key;
  ForEachNumber(key, [&](std::string_view name, int32_t& value) {
    value = reader.Number(name);
  });
  if (key.spatial_rank != 2 && key.spatial_rank != 3) {
    reader.Fail(absl::StrCat("spatial rank is ", key.spatial_rank,
                             "; it must be 2 or 3"));
  }
  absl::Status possible = CheckPossible(key);
  if (key.spatial_rank == 2) {
    // Lookups spell the unused axis this way, whatever a file's writer did.
    key.input[2] = key.filter[2] = 1;
    key.pad[2] = key.stride[2] = key.dilation[2] = 0;
  }
  key.layout = reader.Layout(key.spatial_rank);
  key.type = reader.Type();
  key.direction = reader.Direction(reader.Next());
  if (!reader.status().ok()) return reader.status();
  if (!possible.ok()) return possible;
  return key;
}

std::string FormatPerfDbKey(const Key& key) {
  constexpr const char* kLayouts[][3] = {{"NCHW", "NHWC", "CHWN"},
                                         {"NCDHW", "NDHWC", "CDHWN"}};
  constexpr const char* kDirections[] = {"F", "B", "W"};
  std::string text;
  ForEachNumber(key, [&](std::string_view, int32_t value) {
    absl::StrAppend(&text, value, "x");
  });
  return absl::StrCat(
      text,
      kLayouts[key.spatial_rank == 3 ? 1 : 0][static_cast<size_t>(key.layout)],
      "x", internal::InfoOf(key.type).key_name, "x",
      kDirections[static_cast<size_t>(key.direction)]);
}

absl::StatusOr<FindDbKey> ParseFindDbKey(std::string_view text) {
  FieldReader reader(SplitAtDashes(text));
  const int32_t rank =
      reader.size() > 3 && absl::StrContains(reader.field(3), 'x') ? 2 : 3;
  const size_t one_layout_fields = rank == 2 ? 15 : 17;
  const bool three_layouts = reader.size() == one_layout_fields + 2;
  if (reader.size() != one_layout_fields && !three_layouts) {
    return absl::InvalidArgumentError(
        absl::StrCat("a ", rank, "-D key with dashes has ", one_layout_fields,
                     " or ", one_layout_fields + 2, " fields, but ",
                     Quote(text), " has ", reader.size()));
  }
  FindDbKey result;
  Key& key = result.key;
  key.spatial_rank = rank;
  key.in_channels = reader.Number("input channels");
  key.input = reader.Sizes("input size", rank);
  key.filter = reader.Joined("filter size", rank, 1);
  key.out_channels = reader.Number("output channels");
  result.output = reader.Sizes("output size", rank);
  key.batch = reader.Number("batch");
  key.pad = reader.Joined("padding", rank, 0);
  key.stride = reader.Joined("stride", rank, 0);
  key.dilation = reader.Joined("dilation", rank, 0);
  key.bias = reader.Number("bias");
  key.layout = reader.Layout(rank);
  result.filter_layout = three_layouts ? reader.Layout(rank) : key.layout;
  result.output_layout = three_layouts ? reader.Layout(rank) : key.layout;
  key.type = reader.Type();

  const std::vector<std::string_view> last = absl::StrSplit(reader.Next(), '_');
  key.direction = reader.Direction(last[0]);
  key.groups = 1;
  for (size_t i = 1; i < last.size(); ++i) {
    if (last[i].starts_with('g')) {
      key.groups = reader.Number("groups", last[i].substr(1));
    } else if (!last[i].starts_with('c')) {
      reader.Fail(absl::StrCat(Quote(last[i]), " is not a key suffix"));
    } else if (last[i] != "cxTF32") {
      reader.Lack("cast", last[i]);
    }
  }
  absl::Status status = reader.status();
  status.Update(CheckPossible(key));
  for (const int32_t size : result.output) {
    status.Update(CheckAtLeast(1, "output size", size));
  }
  if (!status.ok()) return status;
  return result;
}

}  // namespace kiln::tables
