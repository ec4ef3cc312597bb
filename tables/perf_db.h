// Reads the records of a text perf-db. docs/tables.md gives the format.

#ifndef KILN_TABLES_PERF_DB_H_
#define KILN_TABLES_PERF_DB_H_

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "tables/ck_parser.h"
#include "tables/key.h"

namespace kiln::tables {

// One line of a perf-db. Where a solver is repeated, its first entry counts.
struct ParsedRecord {
  Key key;
  std::optional<int32_t> winograd_f2x3_groups;
  std::optional<int32_t> winograd_f3x2_groups;
  std::optional<CkEntry> ck;
  std::optional<std::string> tuned;  // As Table::tuned.
  // For each entry that Kiln cannot use, its solver or kernel family.
  std::vector<std::string> unknown;
};

// Gives kInvalidArgument for a malformed line, and kUnimplemented for a problem
// of a type or layout that Kiln lacks.
absl::StatusOr<ParsedRecord> ParseRecord(std::string_view line);

// The architecture that a perf-db's file name starts with: "gfx1151" for
// "gfx115128.db.txt". The rest, a count of CUs, does not matter to Kiln.
absl::StatusOr<std::string_view> ArchitectureOfFile(std::string_view path);

}  // namespace kiln::tables

#endif  // KILN_TABLES_PERF_DB_H_
