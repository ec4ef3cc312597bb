#include "lib/core/fork.h"

#include <pthread.h>

#include <atomic>
#include <cstdint>

namespace kiln::internal {
namespace {

constinit std::atomic<uint32_t> generation = 1;
constinit std::atomic<bool> counts_forks = false;

}  // namespace

// The first call registers the handler, because the library has no start-up
// code. Threads that race may each register one, which only makes the number
// rise faster.
uint32_t ProcessGeneration() {
  if (!counts_forks &&
      pthread_atfork(nullptr, nullptr, [] { ++generation; }) == 0) {
    counts_forks = true;
  }
  return generation;
}

}  // namespace kiln::internal
