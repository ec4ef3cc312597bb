// Turns a Placement, which the host wrote, into a buffer descriptor.
//
// A tensor may be larger than a lane's 32-bit offsets can span. A *window* is
// the part of it that one group and one segment of a job can reach, clipped to
// the tensor. The host keeps that below 2 GiB. A descriptor covers its window
// and nothing else, so whatever offset a lane computes, the hardware touches no
// byte outside the tensor.
//
// Take a 10x10 fp16 image with a padding of 1, under a 3x3 filter. Its first
// pixel and first tap meet at (-1, -1), so its origin is -22 bytes, and its
// last ones at (10, 10), which is 242 bytes further on:
//
//   byte      -22       0                        200       222
//   tensor              [------------------------)
//   reach      [--------------------------------------------)
//   window              [------------------------)
//
// The window has the tensor's address and 200 bytes, and its origin is -22,
// held as 2^32 - 22. A lane adds its own terms to that. What is padding, it
// must mask itself: see igemm/bounds.h.

#ifndef KILN_KERNELS_GPU_WINDOW_H_
#define KILN_KERNELS_GPU_WINDOW_H_

#include <algorithm>
#include <cstdint>

#include "kernels/gpu/device.h"
#include "kernels/gpu/family.h"
#include "kernels/gpu/indexing.h"

namespace kiln::gpu {

template <Family kFamily>
struct Window {
  static KILN_DEVICE Window Of(const Placement& placement, int32_t group,
                               uint64_t segment_offset = 0) {
    const uint64_t origin =
        placement.origin + group * placement.group_step + segment_offset;
    const auto inside = [&](int32_t reach) {
      return std::min(
          std::max(static_cast<int64_t>(origin + reach), int64_t{0}),
          int64_t{placement.bytes});
    };
    const int64_t begin = inside(placement.reach_begin);
    const int64_t end = std::max(inside(placement.reach_end), begin);
    return {placement.address + begin, static_cast<uint32_t>(end - begin),
            static_cast<uint32_t>(origin - begin)};
  }

  KILN_DEVICE Buffer<kFamily> buffer() const { return {address, bytes}; }

  // The window without its first `skipped` bytes. In effect that adds `skipped`
  // to every offset that is not masked, at no cost to the lanes. The end stays
  // where it is.
  KILN_DEVICE Buffer<kFamily> After(uint32_t skipped) const {
    // Only the vector unit has a saturating subtraction, and a descriptor must
    // stay in scalar registers.
    const auto left = static_cast<int32_t>(bytes - skipped);
    return {address + skipped, static_cast<uint32_t>(std::max(left, 0))};
  }

  uint64_t address;
  uint32_t bytes;
  // The placement's origin as an offset from `address`, modulo 2^32.
  uint32_t origin;
};

}  // namespace kiln::gpu

#endif  // KILN_KERNELS_GPU_WINDOW_H_
