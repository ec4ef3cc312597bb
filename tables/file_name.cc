#include "tables/file_name.h"

#include <algorithm>
#include <cstddef>
#include <optional>
#include <string_view>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "kernels/cpu/instruction_sets.h"
#include "tables/table.h"

namespace kiln::tables {
namespace {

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

std::string_view BaseName(std::string_view path) {
  return path.substr(path.rfind('/') + 1);
}

// MIOpen puts the name of any operation but convolution before the
// architecture, as in batchnorm_gfx1151_20.HIP.3_5_2_cd957402.udb.txt.
bool IsForAnotherOperation(std::string_view name) {
  const bool names_a_back_end =
      absl::StrContains(name, ".HIP.") || absl::StrContains(name, ".OpenCL.");
  return name.starts_with("batchnorm_") ||
         (names_a_back_end && !name.starts_with("gfx") &&
          absl::StrContains(name, "_gfx"));
}

}  // namespace

std::optional<std::string_view> ReasonToPassOver(std::string_view path) {
  const std::string_view name = BaseName(path);
  if (name.starts_with('.')) return "it is a hidden file";
  if (absl::StrContains(name, ".fdb") || absl::StrContains(name, ".ufdb")) {
    return "it belongs to a find-db";
  }
  if (IsForAnotherOperation(name)) return "it is not for convolutions";
  if (name.ends_with(".db") || name.ends_with(".udb")) {
    return "it is an SQLite database, and Kiln reads only text perf-dbs";
  }
  if (name.ends_with("db.txt.bz2") || name.ends_with("db.txt.gz")) {
    return "it is compressed, and must be unpacked to be read";
  }
  // A perf-db whose name lacks an architecture is not passed over. That is a
  // mistake, which ArchitectureOfFile reports.
  if (name.ends_with("db.txt") ||
      (name.ends_with(".txt") && ArchitectureOfFile(name).ok())) {
    return std::nullopt;
  }
  return "it is not named as a perf-db is";
}

bool IsUserPerfDb(std::string_view path) {
  return path.ends_with(".udb.txt") || path.ends_with(".updb.txt");
}

absl::StatusOr<std::string_view> ArchitectureOfFile(std::string_view path) {
  const std::string_view name = BaseName(path);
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
