#include "bench/cli/cpu_backend.h"
#include "bench/cli/driver.h"

int main(int argc, char** argv) {
  kiln::bench::CpuBackend backend;
  return kiln::bench::DriverMain(backend, argc, argv);
}
