#ifndef KILN_TABLES_BUILTIN_H_
#define KILN_TABLES_BUILTIN_H_

#include "tables/table.h"

namespace kiln::tables {

// The perf-dbs under tables/, as compiled into this library.
Table BuiltinTable();

}  // namespace kiln::tables

#endif  // KILN_TABLES_BUILTIN_H_
