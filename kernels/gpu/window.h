#ifndef KILN_KERNELS_GPU_WINDOW_H_
#define KILN_KERNELS_GPU_WINDOW_H_

#include <algorithm>
#include <cstdint>

#include "kernels/gpu/device.h"
#include "kernels/gpu/family.h"
#include "kernels/gpu/indexing.h"

namespace kiln::gpu {

// The part of a tensor that one group and one segment can reach. Its
// descriptor covers nothing else, whatever a lane may compute.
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

  // Adds `skipped` to every offset that is not masked, at no cost to the lanes.
  KILN_DEVICE Buffer<kFamily> After(uint32_t skipped) const {
    // A saturating subtraction would leave the scalar unit.
    const auto left = static_cast<int32_t>(bytes - skipped);
    return {address + skipped, static_cast<uint32_t>(std::max(left, 0))};
  }

  uint64_t address;
  uint32_t bytes;
  uint32_t origin;  // As an offset in the buffer, modulo 2^32.
};

}  // namespace kiln::gpu

#endif  // KILN_KERNELS_GPU_WINDOW_H_
