// Reads Composable Kernel instance strings.

#ifndef KILN_TABLES_CK_PARSER_H_
#define KILN_TABLES_CK_PARSER_H_

#include <cstdint>
#include <span>
#include <string_view>

#include "absl/status/statusor.h"
#include "tables/ck_instance.h"

namespace kiln::tables {

struct CkEntry {
  CkInstance instance;
  int32_t split = 1;  // As Record::ck_split.
};

// Reads "Family<...>" with an optional "+N". Gives kUnimplemented for a family
// that is not a CkFamily, and kInvalidArgument for anything malformed.
absl::StatusOr<CkEntry> ParseCkEntry(std::string_view text);

struct CkNumberField {
  std::string_view name;
  int32_t CkInstance::* member;
};

// The numbers of CkInstance, in the order of their declaration.
std::span<const CkNumberField> CkNumberFields();

}  // namespace kiln::tables

#endif  // KILN_TABLES_CK_PARSER_H_
