// Moves data between tensors and words. See Movers for the contracts.
//
// Nothing here is masked. A ragged end is covered by a last vector or quad that
// overlaps the one before, or else element by element, so no access ever
// reaches past the elements named.

#ifndef KILN_KERNELS_CPU_VECTOR_MOVE_H_
#define KILN_KERNELS_CPU_VECTOR_MOVE_H_

#include <algorithm>
#include <array>
#include <cstdint>
#include <type_traits>

#include "hwy/highway.h"
#include "kernels/check.h"
#include "kernels/cpu/kernel_set.h"
#include "kernels/cpu/vector/elements.h"
#include "kernels/cpu/vector/line_groups.h"

HWY_BEFORE_NAMESPACE();
namespace kiln::cpu::HWY_NAMESPACE {

// T is the C++ type of the tensor's elements.
template <typename Simd, typename T>
class Mover {
 public:
  static void Copy(const void* from, const std::array<CopyLoop, 3>& loops,
                   Word* to) {
    const auto [outer, middle, inner] = loops;
    const bool transposes = inner.from_stride == 1 && middle.to_stride == 1 &&
                            std::min(inner.count, middle.count) >= 4 &&
                            std::max(inner.count, middle.count) >= kLanes;
    for (int64_t i = 0; i < outer.count; ++i) {
      const T* const source =
          static_cast<const T*>(from) + i * outer.from_stride;
      Wide* const target = reinterpret_cast<Wide*>(to) + i * outer.to_stride;
      if (transposes) {
        Transpose(source, middle, inner, target);
        continue;
      }
      for (int64_t j = 0; j < middle.count; ++j) {
        ExchangeLine(source + j * middle.from_stride, inner.from_stride,
                     inner.count, target + j * middle.to_stride,
                     inner.to_stride);
      }
    }
  }

  static void Pack(const void* from, const Scatter& scatter, const Panels& to) {
    const int64_t whole = scatter.columns / kLanes * kLanes;
    if (whole < scatter.columns) {
      Wide* const last = Column(to, whole);
      for (int64_t line = 0; line < scatter.lines; ++line) {
        Simd::Store(Simd::Broadcast(Wide{0}), last + line * to.width);
      }
    }
    Exchange(static_cast<const T*>(from), scatter, to);
  }

  static void Store(const Panels& from, const Scatter& scatter, void* to) {
    Exchange(static_cast<T*>(to), scatter, from);
  }

  static void Add(const Word* from, int64_t count, Word* to) {
    const auto* const source = reinterpret_cast<const Wide*>(from);
    auto* const target = reinterpret_cast<Wide*>(to);
    int64_t i = 0;
    for (; i + kLanes <= count; i += kLanes) {
      Simd::Store(Simd::Add(Simd::Load(target + i), Simd::Load(source + i)),
                  target + i);
    }
    // Unsigned, so that int32 wraps here as it does in a vector.
    using Scalar =
        std::conditional_t<std::is_integral_v<Wide>, uint32_t, float>;
    for (; i < count; ++i) {
      target[i] = static_cast<Wide>(static_cast<Scalar>(target[i]) +
                                    static_cast<Scalar>(source[i]));
    }
  }

  static void Pair(const Word* high, int64_t count, Word* low) {
    for (int64_t first = 0; first < count; first += kLanes) {
      const auto* HWY_RESTRICT from =
          reinterpret_cast<const uint32_t*>(high + first);
      auto* HWY_RESTRICT to = reinterpret_cast<uint32_t*>(low + first);
      for (int i = 0; i < kLanes; ++i) to[i] = (to[i] & 0xffff) | from[i] << 16;
    }
  }

 private:
  using Wide = Sum<T>;
  using Vector = Simd::template Vector<Wide>;
  static constexpr int64_t kLanes = Simd::kLanes;

  static HWY_INLINE Wide* Column(const Panels& panels, int64_t column) {
    return reinterpret_cast<Wide*>(panels.words) +
           column / panels.width * panels.stride + column % panels.width;
  }

  // In what follows, data moves to the words if the tensor is const, and to the
  // tensor if it is not.

  template <int kCount, typename Tensor>
  static HWY_INLINE void ExchangeElements(Tensor* tensor, Wide* words) {
    if constexpr (std::is_const_v<Tensor>) {
      Simd::template MoveIn<kCount>(tensor, words);
    } else {
      Simd::template MoveOut<kCount>(words, tensor);
    }
  }

  // Moves kStep elements at a time. For 11 elements in steps of 4, it moves
  // those from 0, from 4 and from 7.
  template <int kStep, typename Tensor>
  static HWY_INLINE void ExchangeContiguous(Tensor* tensor, int64_t count,
                                            Wide* words) {
    KILN_DCHECK(count >= kStep);
    for (int64_t i = 0; i < count - kStep; i += kStep) {
      ExchangeElements<kStep>(tensor + i, words + i);
    }
    ExchangeElements<kStep>(tensor + count - kStep, words + count - kStep);
  }

  template <typename Tensor>
  static HWY_INLINE void ExchangeLine(Tensor* tensor, int64_t stride,
                                      int64_t count, Wide* words,
                                      int64_t word_stride = 1) {
    if (stride != 1 || word_stride != 1 || count < 4) {
      for (int64_t i = 0; i < count; ++i) {
        ExchangeElements<1>(tensor + i * stride, words + i * word_stride);
      }
    } else if (count < kLanes) {
      ExchangeContiguous<4>(tensor, count, words);
    } else {
      ExchangeContiguous<kLanes>(tensor, count, words);
    }
  }

  // Four lines that are neighbours in the tensor, by one vector of columns.
  template <typename Tensor>
  static HWY_INLINE void ExchangeQuad(Tensor* tensor, int64_t stride,
                                      Wide* words, int64_t width) {
    std::array<Vector, 4> v;
    HWY_UNROLL(4)
    for (int i = 0; i < 4; ++i) {
      v[i] = std::is_const_v<Tensor>
                 ? Simd::LoadQuads(tensor + i * stride, 4 * stride)
                 : Simd::Load(words + i * width);
    }
    Simd::TransposeQuads(v);
    HWY_UNROLL(4)
    for (int i = 0; i < 4; ++i) {
      if constexpr (std::is_const_v<Tensor>) {
        Simd::Store(v[i], words + i * width);
      } else {
        Simd::StoreQuads(v[i], tensor + i * stride, 4 * stride);
      }
    }
  }

  // The other way round: a vector of such lines, by four columns. It takes
  // whole cache lines of the tensor, where a quad would leave 16 of them open,
  // perhaps all in one set of L1.
  template <typename Tensor>
  static HWY_INLINE void ExchangeVector(Tensor* tensor, int64_t stride,
                                        Wide* words, int64_t width) {
    std::array<Vector, 4> v;
    HWY_UNROLL(4)
    for (int i = 0; i < 4; ++i) {
      v[i] = std::is_const_v<Tensor>
                 ? Simd::Load(tensor + i * stride)
                 : Simd::LoadQuads(words + i * width, 4 * width);
    }
    Simd::TransposeQuads(v);
    HWY_UNROLL(4)
    for (int i = 0; i < 4; ++i) {
      if constexpr (std::is_const_v<Tensor>) {
        Simd::StoreQuads(v[i], words + i * width, 4 * width);
      } else {
        Simd::Round(v[i], tensor + i * stride);
      }
    }
  }

  // Whether a vector's worth of columns would crowd into few of L1's sets.
  static HWY_INLINE bool Crowds(int64_t stride) {
    return stride * sizeof(T) % 2048 == 0;
  }

  // `lines` is contiguous in the source, and `columns` in the target.
  static HWY_INLINE void Transpose(const T* from, CopyLoop columns,
                                   CopyLoop lines, Wide* to) {
    if (lines.count >= kLanes &&
        (Crowds(columns.from_stride) || columns.count < kLanes)) {
      for (int64_t next = 0; next < columns.count; next += 4) {
        const int64_t column = std::min(next, columns.count - 4);
        for (int64_t i = 0; i < lines.count; i += kLanes) {
          const int64_t line = std::min(i, lines.count - kLanes);
          ExchangeVector(from + column * columns.from_stride + line,
                         columns.from_stride,
                         to + line * lines.to_stride + column, lines.to_stride);
        }
      }
      return;
    }
    for (int64_t next = 0; next < columns.count; next += kLanes) {
      const int64_t column = std::min(next, columns.count - kLanes);
      for (int64_t i = 0; i < lines.count; i += 4) {
        const int64_t line = std::min(i, lines.count - 4);
        ExchangeQuad(from + column * columns.from_stride + line,
                     columns.from_stride, to + line * lines.to_stride + column,
                     lines.to_stride);
      }
    }
  }

  // Moves a whole matrix, walking the tensor in the order of its memory.
  template <typename Tensor>
  static void Exchange(Tensor* tensor, const Scatter scatter,
                       const Panels panels) {
    const auto [offsets, lines, columns, stride] = scatter;
    KILN_DCHECK(stride == 1 || lines <= kMaxScatterLines);
    if (stride == 1) {
      for (int64_t line = 0; line < lines; ++line) {
        Wide* words =
            reinterpret_cast<Wide*>(panels.words) + line * panels.width;
        for (int64_t column = 0; column < columns; column += panels.width) {
          ExchangeLine(tensor + offsets[line] + column, 1,
                       std::min(panels.width, columns - column), words);
          words += panels.stride;
        }
      }
      return;
    }
    // The columns are apart in the tensor, so lines that are neighbours there
    // are transposed in registers. Quads are quicker to load, if they can be.
    const bool wants_vectors =
        !std::is_const_v<Tensor> || Crowds(stride) || columns % kLanes >= 4;
    const LineGroups groups(
        scatter, wants_vectors && columns >= 4 ? kLanes : kMaxScatterLines + 1);
    for (int64_t column = 0; column < columns; column += kLanes) {
      Tensor* const start = tensor + column * stride;
      Wide* const words = Column(panels, column);
      const int64_t count = std::min(kLanes, columns - column);
      const auto one_by_one = [&](int64_t line, int64_t from, int64_t height) {
        for (int64_t i = line; i < line + height; ++i) {
          ExchangeLine(start + offsets[i] + from * stride, stride, count - from,
                       words + i * panels.width + from);
        }
      };
      for (int64_t i = 0; i + 4 <= count; i += 4) {
        for (const int64_t line : groups.vectors()) {
          ExchangeVector(start + offsets[line] + i * stride, stride,
                         words + line * panels.width + i, panels.width);
        }
      }
      if (count % 4 != 0) {
        for (const int64_t line : groups.vectors()) {
          one_by_one(line, count / 4 * 4, kLanes);
        }
      }
      for (const int64_t line : groups.quads()) {
        if (count < kLanes) {
          one_by_one(line, 0, 4);
        } else {
          ExchangeQuad(start + offsets[line], stride,
                       words + line * panels.width, panels.width);
        }
      }
      for (const int64_t line : groups.singles()) one_by_one(line, 0, 1);
    }
  }
};

}  // namespace kiln::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif  // KILN_KERNELS_CPU_VECTOR_MOVE_H_
