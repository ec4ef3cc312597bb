#ifndef KILN_BENCH_DRIVER_H_
#define KILN_BENCH_DRIVER_H_

#include <ostream>
#include <span>
#include <string>

namespace kiln::bench {

// The whole driver, given the arguments after the program's name. Returns 0 for
// success, 1 for a failed verification or line of a file, and 2 for bad
// arguments.
int RunDriver(std::span<const std::string> arguments, std::ostream& out,
              std::ostream& log);

}  // namespace kiln::bench

#endif  // KILN_BENCH_DRIVER_H_
