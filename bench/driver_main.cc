#include "bench/cpu_backend.h"
#include "bench/driver.h"

int main(int argc, char** argv) {
  kiln::bench::CpuBackend backend;
  return kiln::bench::DriverMain(backend, argc, argv);
}
