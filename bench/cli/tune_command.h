#ifndef KILN_BENCH_CLI_TUNE_COMMAND_H_
#define KILN_BENCH_CLI_TUNE_COMMAND_H_

#include <ostream>

#include "absl/status/statusor.h"
#include "bench/cli/file_job.h"
#include "bench/cli/harness.h"

namespace kiln::bench {

// Tunes each problem that the output lacks, and records it before the next.
// False means that a line or a verification failed. An error means that the
// tuning could not start, or that the output could not be written.
absl::StatusOr<bool> TuneFile(Harness& harness, FileJob& job, std::ostream& out,
                              std::ostream& log);

}  // namespace kiln::bench

#endif  // KILN_BENCH_CLI_TUNE_COMMAND_H_
