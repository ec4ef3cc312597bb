#include "bench/simulator/matrix.h"

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <limits>
#include <optional>
#include <span>

#include "bench/reference/elements.h"
#include "bench/simulator/findings.h"
#include "bench/simulator/rdna3_dot.h"
#include "kernels/gpu/family.h"
#include "kernels/gpu/registers.h"
#include "kiln/convolution.h"
#include "kiln/internal/type_table.h"

namespace kiln::simulator {
namespace {

using gpu::Family;

template <typename T>
T ElementOf(const void* registers, int index) {
  T value;
  std::memcpy(&value,
              static_cast<const std::byte*>(registers) + index * sizeof(T),
              sizeof(T));
  return value;
}

// One instruction's matrices, apart from the lanes that hold them.
template <typename Input, typename Sum>
struct Matrices {
  static constexpr int kMaxK = 64;

  int depth;           // Along K.
  Input a[kMaxK][16];  // By K, and then by row.
  Input b[kMaxK][16];  // By K, and then by column.
  Sum sums[16][16];
};

template <typename Sum>
void AddInTurn(Matrices<Sum, Sum>& m) {
  using Row = gpu::Vector<Sum, 16>;
  for (int row = 0; row < 16; ++row) {
    Row sum = ElementOf<Row>(m.sums, row);
    for (int k = 0; k < m.depth; ++k) {
      sum += m.a[k][row] * ElementOf<Row>(m.b, k);
    }
    std::memcpy(m.sums[row], &sum, sizeof(sum));
  }
}

float Flushed(float value, float smallest_normal) {
  return std::abs(value) < smallest_normal ? std::copysign(0.0F, value) : value;
}

void AddAsCdna2(Matrices<float, float>& m) {
  AddInTurn(m);
  for (auto& row : m.sums) {
    for (float& sum : row) {
      sum = Flushed(sum, std::numeric_limits<float>::min());
    }
  }
}

void AddAsRdna3(Matrices<Factor, float>& m) {
  for (int k = 0; k < m.depth; k += 2) {
    for (int row = 0; row < 16; ++row) {
      for (int column = 0; column < 16; ++column) {
        float& sum = m.sums[row][column];
        sum = Rdna3Dot({m.a[k][row], m.a[k + 1][row]},
                       {m.b[k][column], m.b[k + 1][column]}, sum);
      }
    }
  }
}

}  // namespace

int MatrixInstruction::lane_inputs() const {
  return gpu::MatrixOperandBytes(family_, type_) / internal::SizeOf(type_);
}

int MatrixInstruction::lane_sums() const {
  return 256 / gpu::WaveSize(family_);
}

int MatrixInstruction::KOf(int lane, int input) const {
  if (family_ == Family::kRdna3) return input;
  if (family_ == Family::kRdna4 &&
      (type_ == DataType::kFp16 || type_ == DataType::kBf16)) {
    return input / 4 * 8 + lane / 16 * 4 + input % 4;
  }
  return lane / 16 * lane_inputs() + input;
}

int MatrixInstruction::SumRowOf(int lane, int sum) const {
  if (family_ == Family::kRdna3) return sum * 2 + lane / 16;
  return lane / 16 * lane_sums() + sum;
}

template <typename Sum, typename Reader, typename Adder>
void MatrixInstruction::Multiply(std::span<const MatrixRegisters> wave,
                                 Reader read, Adder add_product) const {
  Matrices<decltype(read(nullptr, 0)), Sum> matrices;
  auto& [depth, a, b, sums] = matrices;
  const auto lanes = static_cast<int>(wave.size());
  const int input_lanes = family_ == Family::kRdna3 ? 16 : lanes;
  const int inputs = lane_inputs();
  const int outputs = lane_sums();
  for (int lane = 0; lane < input_lanes; ++lane) {
    for (int i = 0; i < inputs; ++i) {
      a[KOf(lane, i)][lane % 16] = read(wave[lane].a, i);
      b[KOf(lane, i)][lane % 16] = read(wave[lane].b, i);
    }
  }
  for (int lane = 0; lane < lanes; ++lane) {
    for (int i = 0; i < outputs; ++i) {
      sums[SumRowOf(lane, i)][lane % 16] = ElementOf<Sum>(wave[lane].sums, i);
    }
  }
  depth = inputs * input_lanes / 16;
  add_product(matrices);
  for (int lane = 0; lane < lanes; ++lane) {
    for (int i = 0; i < outputs; ++i) {
      std::memcpy(static_cast<Sum*>(wave[lane].sums) + i,
                  &sums[SumRowOf(lane, i)][lane % 16], sizeof(Sum));
    }
  }
}

void MatrixInstruction::Multiply16Bit(
    std::span<const MatrixRegisters> wave) const {
  const std::span<const float> values = reference::ValuesOf(type_);
  const float smallest_normal =
      std::ldexp(1.0F, reference::FormatOf(type_).min_exponent);
  // RDNA 3 keeps the subnormal inputs of fp16, but not those of bf16.
  const bool flushes = family_ == Family::kCdna2 ||
                       (family_ == Family::kRdna3 && type_ == DataType::kBf16);
  const auto read = [&](const void* from, int i) {
    const float value = values[ElementOf<uint16_t>(from, i)];
    return flushes ? Flushed(value, smallest_normal) : value;
  };
  if (family_ == Family::kRdna3) {
    const auto read_factor = [&](const void* from, int i) {
      return Factor(read(from, i), smallest_normal);
    };
    Multiply<float>(wave, read_factor, AddAsRdna3);
  } else if (family_ == Family::kCdna2) {
    Multiply<float>(wave, read, AddAsCdna2);
  } else {
    Multiply<float>(wave, read, AddInTurn<float>);
  }
}

std::optional<Fault> MatrixInstruction::Execute(
    std::span<const MatrixRegisters> wave) const {
  const size_t bytes = gpu::MatrixOperandBytes(family_, type_);
  for (int lane = 0; family_ == Family::kRdna3 && lane < 16; ++lane) {
    if (std::memcmp(wave[lane].a, wave[lane + 16].a, bytes) != 0 ||
        std::memcmp(wave[lane].b, wave[lane + 16].b, bytes) != 0) {
      return Fault{FaultKind::kMatrixOperand,
                   "the halves of a wave give different inputs to WMMA"};
    }
  }
  if (type_ == DataType::kFp32) {
    Multiply<float>(wave, ElementOf<float>, AddInTurn<float>);
  } else if (type_ == DataType::kInt8) {
    // Unsigned, so that it wraps.
    const auto read = [](const void* from, int i) {
      return static_cast<uint32_t>(int32_t{ElementOf<int8_t>(from, i)});
    };
    Multiply<uint32_t>(wave, read, AddInTurn<uint32_t>);
  } else if (type_ == DataType::kFp16 || type_ == DataType::kBf16) {
    Multiply16Bit(wave);
  } else {
    return Fault{FaultKind::kMatrixOperand,
                 "the simulator has no matrix instruction for this type"};
  }
  return std::nullopt;
}

}  // namespace kiln::simulator
