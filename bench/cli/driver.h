#ifndef KILN_BENCH_CLI_DRIVER_H_
#define KILN_BENCH_CLI_DRIVER_H_

#include <ostream>
#include <span>
#include <string>

#include "bench/cli/harness.h"

namespace kiln::bench {

// The whole driver, given the arguments after the program's name. Returns 0 for
// success, 1 for a failed verification or line of a file, and 2 for bad
// arguments.
int RunDriver(Harness& harness, std::span<const std::string> arguments,
              std::ostream& out, std::ostream& log);

// The same, as a program's main.
int DriverMain(Harness& harness, int argc, char** argv);

}  // namespace kiln::bench

#endif  // KILN_BENCH_CLI_DRIVER_H_
