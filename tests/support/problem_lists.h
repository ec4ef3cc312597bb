#ifndef KILN_TESTS_SUPPORT_PROBLEM_LISTS_H_
#define KILN_TESTS_SUPPORT_PROBLEM_LISTS_H_

#include <cstddef>
#include <string>
#include <vector>

#include "kiln/convolution.h"

namespace kiln::test {

struct ShippedPerfDb {
  const char* target;
  const char* path;
  size_t records;  // Each has a Composable Kernel entry.
};

inline constexpr ShippedPerfDb kCdnaPerfDbs[] = {
    {"gfx942", "tables/gfx942130.HIP.3_5_2_9d056e8e328.udb.txt", 926},
    {"gfx950", "tables/gfx950100.HIP.3_5_2_9d056e8e328.udb.txt", 927}};

// The valid convolutions of any file that the driver reads.
std::vector<Convolution> ReadList(const std::string& path);

// Whether $KILN_LONG_TESTS asks for the runs that take minutes.
bool RunsLong();

}  // namespace kiln::test

#endif  // KILN_TESTS_SUPPORT_PROBLEM_LISTS_H_
