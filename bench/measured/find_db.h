// Reads what one of MIOpen's find-dbs says: which GPU it is for, and how long
// MIOpen's best solver took for each problem.

#ifndef KILN_BENCH_MEASURED_FIND_DB_H_
#define KILN_BENCH_MEASURED_FIND_DB_H_

#include <string>
#include <string_view>

#include "absl/status/statusor.h"

namespace kiln::bench {

struct Measurement {
  std::string command;  // The driver's, for the record's key.
  std::string solver;
  double milliseconds = 0;
};

// The fastest entry of a record. Entries have one of these two forms, and may
// go on with more fields:
//
//   KEY=solver:milliseconds,workspace;…
//   KEY=algorithm:solver,milliseconds,workspace;…
//
// A time of 0 or less stands for a run that was not timed. If the record has no
// other, the error is kNotFound.
absl::StatusOr<Measurement> ParseFindDbRecord(std::string_view line);

// The target that a database's file name gives: "gfx942@304" for
// gfx942130.HIP.fdb.txt, and "gfx1030@72" for gfx1030_36.HIP.fdb.txt.
absl::StatusOr<std::string> TargetOfFindDb(std::string_view path);

}  // namespace kiln::bench

#endif  // KILN_BENCH_MEASURED_FIND_DB_H_
