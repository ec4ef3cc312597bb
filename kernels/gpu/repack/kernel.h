// Copies a box of an input so that K's own axis is contiguous, which lets the
// implicit GEMM load it in whole chunks. arguments.h defines lines.
//
// A thread moves a square: one chunk of K, of as many lines as a chunk has
// elements. Where those lines are neighbours in the input, as the pixels of a
// channels-first image are, it loads a chunk for each K and transposes the
// square in its registers. In fp32, with pixels p to s and channels 0 to 3:
//
//   4 loads    p0 q0 r0 s0 | p1 q1 r1 s1 | p2 q2 r2 s2 | p3 q3 r3 s3
//   4 stores   p0 p1 p2 p3 | q0 q1 q2 q3 | r0 r1 r2 r3 | s0 s1 s2 s3
//
// Eight threads that lie side by side along K store a whole cache line, and
// eight that lie side by side across the lines load one. So no LDS is needed.

#ifndef KILN_KERNELS_GPU_REPACK_KERNEL_H_
#define KILN_KERNELS_GPU_REPACK_KERNEL_H_

#include <array>
#include <bit>
#include <cstdint>

#include "kernels/gpu/chunks.h"
#include "kernels/gpu/device.h"
#include "kernels/gpu/family.h"
#include "kernels/gpu/indexing.h"
#include "kernels/gpu/registers.h"
#include "kernels/gpu/repack/arguments.h"

namespace kiln::gpu {

template <Family kFamily, DataType kType>
class Repack {
 public:
  using Arguments = RepackArguments;
  static constexpr int kThreads = kRepackThreads;

  static KILN_DEVICE void Run(const Arguments& arguments) {
    const Repack square(arguments);
    if (square.first_k_ >= arguments.length) return;
    std::array<Line, kSide> lines;
    bool are_neighbours = true;
    KILN_UNROLL for (int i = 0; i < kSide; ++i) {
      lines[i] = square.Locate(i);
      are_neighbours &= lines[i].from == lines[0].from + i * kSize;
    }
    if (are_neighbours) {
      square.Transpose(lines);
    } else {
      KILN_ROLLED for (int i = 0; i < kSide; ++i) {
        square.Gather(square.Locate(i));
      }
    }
  }

 private:
  static constexpr int kSize = SizeOf(kType);
  static constexpr int kSide = ChunkElements(kType);
  using Elements = Vector<Bits<kSize>, kSide>;

  // Where a line starts in the input and in the copy. Either may be kMasked.
  struct Line {
    uint32_t from;
    uint32_t to;
  };

  KILN_DEVICE explicit Repack(const Arguments& arguments)
      : arguments_(arguments),
        from_(arguments.from, arguments.from_bytes),
        to_(arguments.to, arguments.to_bytes) {
    const int bits = arguments.k_bits;
    first_line_ =
        (WorkgroupX() * (kThreads >> bits) + (Thread() >> bits)) * kSide;
    first_k_ =
        ((WorkgroupY() << bits) + (Thread() & ((1 << bits) - 1))) * kSide;
  }

  // Line `i` of the square.
  KILN_DEVICE Line Locate(int i) const {
    const Arguments& a = arguments_;
    const DimValues position = a.positions[WorkgroupZ()].dims;
    const Place line = a.lines[first_line_ + i];
    DimValues at;
    bool is_inside = line.exists;
    KILN_UNROLL for (int dim = 0; dim < kDims; ++dim) {
      at[dim] = a.origin[dim] + a.fold_steps[dim] * position[dim] +
                a.line_steps[dim] * line.dims[dim];
      is_inside &= static_cast<uint32_t>(at[dim]) <
                   static_cast<uint32_t>(a.extents[dim]);
    }
    const uint32_t to =
        Dot(line.dims, a.to_steps) + WorkgroupZ() * a.to_position_step;
    return {is_inside ? Dot(at, a.from_steps) : kMasked,
            line.exists ? to : kMasked};
  }

  // The offset in the input of the square's element `k` of a line.
  KILN_DEVICE uint32_t From(const Line& line, int k) const {
    const uint32_t along = first_k_ + k;
    return AddOffsets(line.from, first_k_ + k < arguments_.length
                                     ? along * arguments_.from_k_step
                                     : kMasked);
  }

  KILN_DEVICE void Store(const Line& line, Elements elements) const {
    to_.Store(AddOffsets(line.to, first_k_ * kSize),
              std::bit_cast<Chunk>(elements));
  }

  KILN_DEVICE void Transpose(const std::array<Line, kSide>& lines) const {
    std::array<Elements, kSide> loaded;
    KILN_UNROLL for (int k = 0; k < kSide; ++k) {
      loaded[k] = std::bit_cast<Elements>(
          from_.template Load<Chunk>(From(lines[0], k)));
    }
    KILN_UNROLL for (int i = 0; i < kSide; ++i) {
      Elements elements;
      KILN_UNROLL for (int k = 0; k < kSide; ++k) elements[k] = loaded[k][i];
      Store(lines[i], elements);
    }
  }

  KILN_DEVICE void Gather(const Line& line) const {
    std::array<Bits<kSize>, kSide> loaded;
    KILN_UNROLL for (int k = 0; k < kSide; ++k) {
      loaded[k] = from_.template Load<Bits<kSize>>(From(line, k));
    }
    KeepInFlight(loaded);
    Store(line, std::bit_cast<Elements>(loaded));
  }

  const Arguments& arguments_;
  const Buffer<kFamily> from_;
  const Buffer<kFamily> to_;
  int32_t first_line_ = 0;
  int32_t first_k_ = 0;
};

}  // namespace kiln::gpu

#endif  // KILN_KERNELS_GPU_REPACK_KERNEL_H_
