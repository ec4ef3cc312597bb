#ifndef KILN_TESTS_SUPPORT_PROBLEM_LISTS_H_
#define KILN_TESTS_SUPPORT_PROBLEM_LISTS_H_

#include <string>
#include <vector>

#include "kiln/convolution.h"

namespace kiln::test {

// The valid convolutions of any file that the driver reads.
std::vector<Convolution> ReadList(const std::string& path);

// Whether $KILN_LONG_TESTS asks for the runs that take minutes.
bool RunsLong();

}  // namespace kiln::test

#endif  // KILN_TESTS_SUPPORT_PROBLEM_LISTS_H_
