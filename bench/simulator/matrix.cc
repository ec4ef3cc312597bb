#include "bench/simulator/matrix.h"

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <optional>
#include <span>

#include "bench/reference/elements.h"
#include "bench/simulator/findings.h"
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

template <typename Sum, typename Reader>
void MatrixInstruction::Multiply(std::span<const MatrixRegisters> wave,
                                 Reader read) const {
  constexpr int kMaxK = 64;
  using Row = gpu::Vector<Sum, 16>;
  Sum a[kMaxK][16];
  alignas(Row) Sum b[kMaxK][16];
  alignas(Row) Sum sums[16][16];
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
  for (int row = 0; row < 16; ++row) {
    Row sum = ElementOf<Row>(sums, row);
    for (int k = 0; k < inputs * input_lanes / 16; ++k) {
      sum += a[k][row] * ElementOf<Row>(b, k);
    }
    std::memcpy(sums[row], &sum, sizeof(sum));
  }
  for (int lane = 0; lane < lanes; ++lane) {
    for (int i = 0; i < outputs; ++i) {
      std::memcpy(static_cast<Sum*>(wave[lane].sums) + i,
                  &sums[SumRowOf(lane, i)][lane % 16], sizeof(Sum));
    }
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
    Multiply<float>(wave, [](const void* from, int i) {
      return ElementOf<float>(from, i);
    });
  } else if (type_ == DataType::kInt8) {
    // Unsigned, so that it wraps.
    Multiply<uint32_t>(wave, [](const void* from, int i) {
      return static_cast<uint32_t>(int32_t{ElementOf<int8_t>(from, i)});
    });
  } else if (type_ == DataType::kFp16 || type_ == DataType::kBf16) {
    const std::span<const float> values = reference::ValuesOf(type_);
    Multiply<float>(wave, [values](const void* from, int i) {
      return values[ElementOf<uint16_t>(from, i)];
    });
  } else {
    return Fault{FaultKind::kMatrixOperand,
                 "the simulator has no matrix instruction for this type"};
  }
  return std::nullopt;
}

}  // namespace kiln::simulator
