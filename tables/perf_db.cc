#include "tables/perf_db.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "tables/gemm_parser.h"
#include "tables/key.h"
#include "tables/key_parser.h"
#include "tables/record.h"
#include "tables/text_file.h"

namespace kiln::tables {
namespace {

bool IsIdentifier(std::string_view text) {
  return !text.empty() && std::ranges::all_of(text, [](char c) {
    return absl::ascii_isalnum(c) || c == '_';
  });
}

// Checks the syntax only: the dispatcher judges the names and values.
absl::StatusOr<std::string> ParseTuned(std::string_view text) {
  const std::vector<std::string_view> parts = absl::StrSplit(text, ',');
  if (!IsIdentifier(parts[0])) {
    return absl::InvalidArgumentError(
        absl::StrCat(Quote(parts[0]), " is not a solver's name"));
  }
  std::string tuned(parts[0]);
  for (size_t i = 1; i < parts.size(); ++i) {
    const std::pair<std::string_view, std::string_view> field =
        absl::StrSplit(parts[i], absl::MaxSplits('=', 1));
    if (!IsIdentifier(field.first)) {
      return absl::InvalidArgumentError(
          absl::StrCat(Quote(parts[i]), " is not field=value"));
    }
    const absl::StatusOr<int32_t> value =
        ParseNumber(field.first, field.second, 0);
    if (!value.ok()) return value.status();
    absl::StrAppend(&tuned, ",", field.first, "=", *value);
  }
  return tuned;
}

template <typename T>
absl::Status KeepFirst(absl::StatusOr<T> value, std::optional<T>& slot) {
  if (!value.ok()) return value.status();
  if (!slot.has_value()) slot = *std::move(value);
  return absl::OkStatus();
}

// A kUnimplemented status holds the name to count the entry under.
absl::Status ParseEntry(std::string_view solver, std::string_view value,
                        ParsedRecord& record) {
  if (solver == "ConvBinWinogradRxSf2x3") {
    return KeepFirst(ParseNumber("n_groups", value, 1),
                     record.winograd_f2x3_groups);
  }
  if (solver == "ConvBinWinogradRxSf3x2") {
    return KeepFirst(ParseNumber("n_groups", value, 1),
                     record.winograd_f3x2_groups);
  }
  if (const std::optional<GemmKind> kind = GemmKindOf(solver)) {
    return KeepFirst(ParseGemmEntry(solver, value),
                     record.gemm[static_cast<size_t>(*kind)]);
  }
  if (solver == "KilnTuned") return KeepFirst(ParseTuned(value), record.tuned);
  return absl::UnimplementedError(solver);
}

}  // namespace

absl::StatusOr<ParsedRecord> ParseRecord(std::string_view line) {
  const size_t equals = line.find('=');
  if (equals == std::string_view::npos) {
    return absl::InvalidArgumentError(
        absl::StrCat("expected KEY=SOLVER:VALUE, but found ", Quote(line)));
  }
  const absl::StatusOr<Key> key = ParsePerfDbKey(line.substr(0, equals));
  if (absl::IsInvalidArgument(key.status())) return key.status();

  // The entries must be well formed even if the problem is of no use.
  ParsedRecord record;
  for (const std::string_view entry :
       absl::StrSplit(line.substr(equals + 1), ';', absl::SkipWhitespace())) {
    const size_t colon = entry.find(':');
    if (colon == 0 || colon == std::string_view::npos) {
      return absl::InvalidArgumentError(
          absl::StrCat("the entry ", Quote(entry), " is not SOLVER:VALUE"));
    }
    const std::string_view solver =
        absl::StripAsciiWhitespace(entry.substr(0, colon));
    const absl::Status status = ParseEntry(
        solver, absl::StripAsciiWhitespace(entry.substr(colon + 1)), record);
    if (absl::IsUnimplemented(status)) {
      record.unknown.emplace_back(status.message());
    } else if (!status.ok()) {
      return absl::InvalidArgumentError(
          absl::StrCat(solver, ": ", status.message()));
    }
  }
  if (!key.ok()) return key.status();
  if (key->in_channels % key->groups != 0 ||
      key->out_channels % key->groups != 0) {
    return absl::OutOfRangeError(
        absl::StrCat(key->groups, " groups do not divide the channels"));
  }
  record.key = *key;
  return record;
}

}  // namespace kiln::tables
