// Merges text perf-dbs and writes them as a C++ header of constant data.

#ifndef KILN_TABLES_GENERATOR_H_
#define KILN_TABLES_GENERATOR_H_

#include <span>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "tables/packer.h"
#include "tables/text_file.h"

namespace kiln::tables {

class Generator {
 public:
  // Adds a file. As in MIOpen, the first line of a key counts within a file,
  // and files merge solver by solver, the one added first winning.
  //
  // Returns a line that counts what was left out, or "" if nothing was. An
  // error starts with "path:line: ".
  absl::StatusOr<std::string> Add(std::string_view path,
                                  std::span<const Line> lines);

  // Defines `constexpr Table GetTable()` in kiln::tables::<name>.
  std::string Header(std::string_view name) const;

  const RecordMap& records() const { return records_; }

 private:
  RecordMap records_;
};

}  // namespace kiln::tables

#endif  // KILN_TABLES_GENERATOR_H_
