#include "bench/cli/cpu_harness.h"
#include "bench/cli/driver.h"

int main(int argc, char** argv) {
  kiln::bench::CpuHarness harness;
  return kiln::bench::DriverMain(harness, argc, argv);
}
