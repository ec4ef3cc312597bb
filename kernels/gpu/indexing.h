// Index arithmetic that the host prepares and the device carries out.

#ifndef KILN_KERNELS_GPU_INDEXING_H_
#define KILN_KERNELS_GPU_INDEXING_H_

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>

namespace kiln::gpu {

// Divides numbers in [0, 2^31) by a multiplication and a shift.
//
// With 2^(s-1) < d <= 2^s and m = floor(2^(32+s) / d) + 1, n m / 2^(32+s)
// exceeds n / d by less than 1 / d, so both have the same floor. m has 33 bits;
// its top bit is the `+ n`.
class Divisor {
 public:
  constexpr Divisor() = default;
  constexpr explicit Divisor(int32_t value)
      : value_(value),
        shift_(std::bit_width(static_cast<uint32_t>(value - 1))),
        multiplier_(static_cast<uint32_t>(
            (((uint64_t{1} << shift_) - value) << 32) / value + 1)) {}

  constexpr int32_t value() const { return value_; }

  // Returns the quotient, and leaves the remainder in `n`.
  constexpr int32_t Divide(int32_t& n) const {
    const auto bits = static_cast<uint32_t>(n);
    const auto high = static_cast<uint32_t>(uint64_t{bits} * multiplier_ >> 32);
    const auto quotient = static_cast<int32_t>((high + bits) >> shift_);
    n -= quotient * value_;
    return quotient;
  }

 private:
  int32_t value_ = 1;
  uint32_t shift_ = 0;
  uint32_t multiplier_ = 1;
};

// A row or a depth index has four dims, the slowest first: three spatial
// ones, with a channel or a sample either before or after them.
inline constexpr int kDims = 4;
using DimValues = std::array<int32_t, kDims>;

// Wraps, since the dims of a hole may be anything.
constexpr uint32_t Dot(const DimValues& dims, const DimValues& steps) {
  uint32_t sum = 0;
  for (int i = 0; i < kDims; ++i) {
    sum += static_cast<uint32_t>(dims[i]) * static_cast<uint32_t>(steps[i]);
  }
  return sum;
}

struct Place {
  DimValues dims;
  bool exists;
};

// Numbers a box of dims. A pitch may exceed what the faster dims fill,
// which leaves holes: numbers that are no place in the box.
struct Numbering {
  constexpr Place operator[](int32_t number) const {
    Place place = {.dims = {}, .exists = true};
    for (int i = 0; i < kDims; ++i) {
      place.dims[i] = i + 1 < kDims ? pitches[i].Divide(number) : number;
      place.exists &= place.dims[i] < sizes[i];
    }
    return place;
  }

  // Of the depth, height or width axis.
  constexpr int32_t SpatialDim(const DimValues& dims, int axis) const {
    return spatial_first != 0 ? dims[axis] : dims[axis + 1];
  }

  std::array<Divisor, kDims - 1> pitches;
  DimValues sizes;
  int32_t spatial_first;
};

// A numbering with only its last dim.
struct Line {
  constexpr Place operator[](int32_t number) const {
    return {{0, 0, 0, number}, number < size};
  }

  int32_t size;
};

// Within one job and one segment, rows and depth together move a coordinate by
// less than this.
inline constexpr int32_t kMaxCoordinateSpan = 1 << 27;

// An axis of a tensor as a job sees it: moving by v from the origin stays
// inside if origin + v is in [0, extent).
struct Range {
  // Keeps that test's result for every v of up to kMaxCoordinateSpan and a
  // chunk, and brings the origin within 2^28 of zero and the extent to 2^29.
  static constexpr Range Narrow(int64_t origin, int64_t extent) {
    const auto near = [](int64_t v) {
      constexpr int64_t kFar = int64_t{2} * kMaxCoordinateSpan;
      return static_cast<int32_t>(std::clamp(v, -kFar, int64_t{kFar}));
    };
    return {-near(-origin), near(extent - origin) - near(-origin)};
  }

  int32_t origin;
  int32_t extent;
};

// The coordinate of a hole. Adding another hole's, or any coordinate that is
// within 2^29 of zero, leaves it outside every Range.
inline constexpr uint32_t kNowhere = 1 << 30;

// The buffer offset of a lane that takes no part in an access: it loads zeros
// and stores nothing. Every buffer is smaller than this, so the hardware's
// range check does the masking.
inline constexpr uint32_t kMasked = uint32_t{1} << 31;

// Where a job's share of a tensor lies.
struct Placement {
  uint64_t address;  // Of the whole tensor.
  int64_t bytes;
  // Of the first group's place with all dims 0. In the padding, this is
  // outside the tensor; far enough into it, it may have wrapped.
  uint64_t origin;
  uint64_t group_step;
  // One group and segment touch only origin + [reach_begin, reach_end).
  int32_t reach_begin;
  int32_t reach_end;
};

// A sum that is cut into equal boxes, of which the last ones may be smaller.
struct Segments {
  int32_t count;
  Numbering numbering;
  DimValues last_sizes;
};

// How far a tensor moves with each dim of a segment's number, in bytes.
using SegmentSteps = std::array<uint64_t, kDims>;

struct Segment {
  // `index` numbers the places in a whole box.
  constexpr Segment(const Segments& all, const Numbering& index, int32_t number)
      : dims(all.numbering[number].dims), sizes(index.sizes) {
    for (int i = 0; i < kDims; ++i) {
      const int32_t last = all.last_sizes[i];
      sizes[i] = dims[i] + 1 == all.numbering.sizes[i] ? last : sizes[i];
    }
  }

  constexpr uint64_t Offset(const SegmentSteps& steps) const {
    uint64_t offset = 0;
    for (int i = 0; i < kDims; ++i) {
      offset += static_cast<uint32_t>(dims[i]) * steps[i];
    }
    return offset;
  }

  DimValues dims;
  DimValues sizes;
};

}  // namespace kiln::gpu

#endif  // KILN_KERNELS_GPU_INDEXING_H_
