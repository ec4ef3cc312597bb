#include <iostream>
#include <string>
#include <vector>

#include "bench/driver.h"
#include "bench/problem_file.h"

int main(int argc, char** argv) {
  kiln::bench::ReturnToUsersDirectory();
  const std::vector<std::string> arguments(argv + 1, argv + argc);
  return kiln::bench::RunDriver(arguments, std::cout, std::cerr);
}
