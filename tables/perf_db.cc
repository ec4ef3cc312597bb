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
#include "kernels/cpu/instruction_sets.h"
#include "tables/ck_parser.h"
#include "tables/key.h"
#include "tables/key_parser.h"
#include "tables/table.h"
#include "tables/text_file.h"

namespace kiln::tables {
namespace {

constexpr std::string_view kCkSolvers[] = {
    "ConvHipImplicitGemmGroupFwdXdlops",
    "ConvHipImplicitGemmGroupBwdXdlops",
    "ConvHipImplicitGemmGroupWrwXdlops",
    "ConvHipImplicitGemm3DGroupFwdXdlops",
    "ConvHipImplicitGemm3DGroupBwdXdlops",
    "ConvHipImplicitGemm3DGroupWrwXdlops",
};

bool IsIdentifier(std::string_view text) {
  return !text.empty() && std::ranges::all_of(text, [](char c) {
    return absl::ascii_isalnum(c) || c == '_';
  });
}

// Checks the syntax only: the dispatcher judges the names and values. Nothing
// that passes can end the string literal that the generator puts it in.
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
  if (std::ranges::count(kCkSolvers, solver) != 0) {
    return KeepFirst(ParseCkEntry(value), record.ck);
  }
  if (solver == "KilnTuned") return KeepFirst(ParseTuned(value), record.tuned);
  return absl::UnimplementedError(solver);
}

static_assert(
    [] {
      for (const cpu::InstructionSet& a : cpu::kInstructionSets) {
        for (const cpu::InstructionSet& b : cpu::kInstructionSets) {
          if (&a != &b &&
              ArchitectureCode(a.name) == ArchitectureCode(b.name)) {
            return false;
          }
        }
      }
      return true;
    }(),
    "two instruction sets would share their records");

}  // namespace

absl::StatusOr<ParsedRecord> ParseRecord(std::string_view line) {
  const size_t equals = line.find('=');
  if (equals == std::string_view::npos) {
    return absl::InvalidArgumentError(
        absl::StrCat("expected KEY=SOLVER:VALUE, but found ", Quote(line)));
  }
  const absl::StatusOr<Key> key = ParsePerfDbKey(line.substr(0, equals));
  if (!key.ok()) return key.status();

  ParsedRecord record;
  record.key = *key;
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
  return record;
}

absl::StatusOr<std::string_view> ArchitectureOfFile(std::string_view path) {
  const std::string_view name = path.substr(path.rfind('/') + 1);
  std::string_view longest;
  for (const cpu::InstructionSet& set : cpu::kInstructionSets) {
    if (name.starts_with(set.name) && set.name.size() > longest.size()) {
      longest = set.name;
    }
  }
  if (!longest.empty()) return longest;
  // gfx9 has two more characters; gfx10 and later have four digits in all.
  const size_t length = name.starts_with("gfx1") ? 7 : 6;
  if (name.starts_with("gfx") && name.size() > length &&
      std::ranges::all_of(name.substr(3, length - 3), absl::ascii_isxdigit)) {
    return name.substr(0, length);
  }
  return absl::InvalidArgumentError(
      absl::StrCat(path,
                   ": a perf-db's name must start with its architecture, as in "
                   "gfx1100.db.txt or avx2.db.txt"));
}

}  // namespace kiln::tables
