// Reads the records of a text perf-db. docs/tables.md gives the format.

#ifndef KILN_TABLES_PERF_DB_H_
#define KILN_TABLES_PERF_DB_H_

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "tables/key.h"
#include "tables/record.h"

namespace kiln::tables {

// One line of a perf-db. Where a solver is repeated, its first entry counts.
struct ParsedRecord {
  Key key;
  std::optional<int32_t> winograd_f2x3_groups;
  std::optional<int32_t> winograd_f3x2_groups;
  std::array<std::optional<GemmEntry>, kGemmKindCount> gemm;
  std::optional<std::string> tuned;  // As Table::Tuned.
  // For each entry that Kiln cannot use, its solver or kernel family.
  std::vector<std::string> unknown;
};

// Gives kInvalidArgument for a malformed line. A well-formed one gives
// kOutOfRange if its problem is impossible, and kUnimplemented if it is of a
// type or layout that Kiln lacks.
absl::StatusOr<ParsedRecord> ParseRecord(std::string_view line);

}  // namespace kiln::tables

#endif  // KILN_TABLES_PERF_DB_H_
