// Reads the keys of MIOpen's text databases. docs/tables.md gives the formats.
//
// A malformed key gives kInvalidArgument. A well-formed one of a type or layout
// that Kiln lacks gives kUnimplemented. A well-formed one of an impossible
// problem, such as one with a size of -5 or a stride of 0, gives kOutOfRange.

#ifndef KILN_TABLES_KEY_PARSER_H_
#define KILN_TABLES_KEY_PARSER_H_

#include <cstdint>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "tables/key.h"

namespace kiln::tables {

// Whether the key's fields are joined by '-'. A find-db's keys have that form,
// and so do those of old perf-dbs.
bool IsDashedKey(std::string_view text);

// Takes either form.
absl::StatusOr<Key> ParsePerfDbKey(std::string_view text);

std::string FormatPerfDbKey(const Key& key);

// A find-db key says what a perf-db key does, and also the following.
struct FindDbKey {
  Key key;
  KeyTriple output = {};  // Of the tensor that has `key.out_channels`.
  KeyLayout filter_layout = KeyLayout::kChannelsFirst;
  KeyLayout output_layout = KeyLayout::kChannelsFirst;
};

absl::StatusOr<FindDbKey> ParseFindDbKey(std::string_view text);

// Reads a decimal number of at least `minimum`. `name` is for the error.
absl::StatusOr<int32_t> ParseNumber(std::string_view name,
                                    std::string_view text, int32_t minimum);

}  // namespace kiln::tables

#endif  // KILN_TABLES_KEY_PARSER_H_
