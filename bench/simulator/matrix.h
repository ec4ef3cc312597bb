// The 16x16 WMMA and MFMA instructions.
//
// The layouts here follow AMD's matrix instruction calculator, and share no
// code with the kernels' own idea of them.

#ifndef KILN_BENCH_SIMULATOR_MATRIX_H_
#define KILN_BENCH_SIMULATOR_MATRIX_H_

#include <optional>
#include <span>

#include "bench/simulator/findings.h"
#include "kernels/gpu/family.h"

namespace kiln::simulator {

// One lane's registers.
struct MatrixRegisters {
  const void* a = nullptr;
  const void* b = nullptr;
  void* sums = nullptr;
};

// A lane holds row `lane % 16` of A, and column `lane % 16` of B and the sums.
class MatrixInstruction {
 public:
  MatrixInstruction(gpu::Family family, DataType type)
      : family_(family), type_(type) {}

  // Elements of A or B, and sums, in each lane. Both fill registers from the
  // low bits of the first.
  int lane_inputs() const;
  int lane_sums() const;

  int KOf(int lane, int input) const;
  int SumRowOf(int lane, int sum) const;

  // Adds each product in turn, since the hardware's order is not documented.
  // Two departures from that are known, both in fp16 and bf16: RDNA 3 has the
  // arithmetic of rdna3_dot.h, and CDNA 2 flushes subnormal numbers to zero.
  std::optional<Fault> Execute(std::span<const MatrixRegisters> wave) const;

 private:
  // Gathers the matrices from the lanes, with `read` for each element of A and
  // B, calls `add_product` on them, and gives the sums back to the lanes.
  template <typename Sum, typename Reader, typename Adder>
  void Multiply(std::span<const MatrixRegisters> wave, Reader read,
                Adder add_product) const;

  void Multiply16Bit(std::span<const MatrixRegisters> wave) const;

  gpu::Family family_;
  DataType type_;
};

}  // namespace kiln::simulator

#endif  // KILN_BENCH_SIMULATOR_MATRIX_H_
