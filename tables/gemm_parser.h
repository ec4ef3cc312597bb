// Reads the entries of MIOpen's implicit GEMM solvers into a tile and split-K.
// docs/tables.md gives the formats.

#ifndef KILN_TABLES_GEMM_PARSER_H_
#define KILN_TABLES_GEMM_PARSER_H_

#include <optional>
#include <string_view>

#include "absl/status/statusor.h"
#include "tables/record.h"

namespace kiln::tables {

// Nothing for a solver whose entries ParseGemmEntry does not read.
std::optional<GemmKind> GemmKindOf(std::string_view solver);

// Gives kInvalidArgument for a malformed value. For an unknown solver or kernel
// family it gives kUnimplemented, with the name as the message.
absl::StatusOr<GemmEntry> ParseGemmEntry(std::string_view solver,
                                         std::string_view value);

}  // namespace kiln::tables

#endif  // KILN_TABLES_GEMM_PARSER_H_
