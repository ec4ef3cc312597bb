// What a simulated lane can ask of its workgroup. After a fault, none of these
// returns.

#ifndef KILN_BENCH_SIMULATOR_LANE_H_
#define KILN_BENCH_SIMULATOR_LANE_H_

#include <cstddef>
#include <cstdint>

#include "kernels/gpu/family.h"

namespace kiln::simulator {

class Region;

// A kernel, compiled for the host.
struct Program {
  const char* name;
  int threads;
  size_t argument_bytes;
  void (*run)(const void* arguments);
};

struct Descriptor {
  Region* region;
  int64_t offset;  // In the region.
  uint32_t bytes;
};

namespace lane {

int Thread();
int Workgroup(int dimension);

// `line` tells one barrier from another.
void Barrier(int line);

void DeclareLds(int bytes);
// For 1, 2 or 4 words. Each returns the place for one access.
template <int kWords>
const void* ReadLds(int address);
template <int kWords>
void* WriteLds(int address);
// While this is set, a barrier is a fault: another lane might read too early.
void SetLoadingIntoLds(bool is_loading);

Descriptor Describe(uint64_t address, uint32_t bytes);
void Load(const Descriptor& descriptor, uint32_t offset, int bytes, void* to);
void Store(const Descriptor& descriptor, uint32_t offset, int bytes,
           const void* from);

void MatrixMultiplyAdd(DataType type, const void* a, const void* b, void* sums);

float FromFp16(uint16_t bits);
uint16_t ToFp16(float value);

}  // namespace lane
}  // namespace kiln::simulator

#endif  // KILN_BENCH_SIMULATOR_LANE_H_
