// Packs parsed records into the arrays that table.h describes.

#ifndef KILN_TABLES_PACKER_H_
#define KILN_TABLES_PACKER_H_

#include <cstdint>
#include <map>
#include <string>
#include <utility>

#include "tables/key.h"
#include "tables/perf_db.h"
#include "tables/table.h"

namespace kiln::tables {

// By architecture code and key, so that a table has one order.
using RecordMap = std::map<std::pair<uint64_t, Key>, ParsedRecord>;

// The bytes behind a Table.
struct PackedTable {
  Table View() const { return {{slots}, {rows}, {forms}, {records}, text}; }

  std::string slots;
  std::string rows;
  std::string forms;
  std::string records;
  std::string text;
};

PackedTable Pack(const RecordMap& records);

}  // namespace kiln::tables

#endif  // KILN_TABLES_PACKER_H_
