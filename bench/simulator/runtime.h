// The simulator's HIP runtime. Linking it defines the library's calls in
// lib/hip/api.h, and BuiltCodeObjects.

#ifndef KILN_BENCH_SIMULATOR_RUNTIME_H_
#define KILN_BENCH_SIMULATOR_RUNTIME_H_

#include <atomic>
#include <cstdint>
#include <string>
#include <vector>

#include "bench/simulator/simulator.h"
#include "kiln/target.h"
#include "lib/hip/api.h"
#include "lib/hip/code_objects.h"

namespace kiln::simulator {

// A GPU as HIP reports it.
struct Device {
  // With the features and the count that the real runtime would give.
  static Device Like(const Target& target);

  std::string architecture;
  int multiprocessors = 0;
};

// While one lives, HIP's calls go to it. Otherwise HIP finds no GPU.
struct Runtime {
  Runtime(Simulator& shared_simulator, std::vector<Device> all_devices);
  Runtime(const Runtime&) = delete;
  Runtime& operator=(const Runtime&) = delete;
  ~Runtime();

  Simulator& simulator;  // The devices share its memory.
  const std::vector<Device> devices;
  // What the build seems to hold: at first, every target and type.
  std::vector<internal::CodeObject> code_objects;
  bool loads_generic_targets = true;  // HIP does not, before 6.4.
  bool is_capturing = false;          // What every stream says of itself.

  // Calls are numbered from 1. The one with this number fails.
  int64_t failing_call = 0;
  std::atomic<int64_t> calls = 0;
  std::atomic<int64_t> loaded_modules = 0;
  std::atomic<int64_t> allocations = 0;
  std::atomic<hip::Stream> last_stream = nullptr;
};

}  // namespace kiln::simulator

#endif  // KILN_BENCH_SIMULATOR_RUNTIME_H_
