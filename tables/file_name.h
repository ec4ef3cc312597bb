// What the name of a file in one of MIOpen's folders says about it.

#ifndef KILN_TABLES_FILE_NAME_H_
#define KILN_TABLES_FILE_NAME_H_

#include <optional>
#include <string_view>

#include "absl/status/statusor.h"

namespace kiln::tables {

// Why the file is not to be read, or nothing if it is named as a text perf-db
// of convolutions. MIOpen keeps find-dbs, kernel caches, time stamps, locks and
// models beside its perf-dbs.
std::optional<std::string_view> ReasonToPassOver(std::string_view path);

// Whether a perf-db holds a user's own tuning, rather than the system's.
bool IsUserPerfDb(std::string_view path);

// The architecture that a perf-db's file name starts with: "gfx1151" for
// "gfx115128.db.txt". The rest, a count of CUs, does not matter to Kiln.
absl::StatusOr<std::string_view> ArchitectureOfFile(std::string_view path);

}  // namespace kiln::tables

#endif  // KILN_TABLES_FILE_NAME_H_
