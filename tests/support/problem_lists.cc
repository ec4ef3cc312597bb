#include "tests/support/problem_lists.h"

#include <cstdlib>
#include <string>
#include <vector>

#include "bench/problems/file_problem.h"
#include "bench/problems/problem_file.h"
#include "kiln/convolution.h"
#include "kiln/problem.h"

namespace kiln::test {

std::vector<Convolution> ReadList(const std::string& path) {
  std::vector<Convolution> all;
  const auto lines = bench::ReadProblemFile(path).value();
  for (const bench::FileProblem& line : lines) {
    const auto command = line.Parse();
    if (!command.ok()) continue;
    for (const Convolution& convolution : command->convolutions) {
      if (Problem::Create(convolution).ok()) all.push_back(convolution);
    }
  }
  return all;
}

bool RunsLong() { return std::getenv("KILN_LONG_TESTS") != nullptr; }

}  // namespace kiln::test
