// Index arithmetic that the host prepares and the device carries out: from a
// number to its dims, and from those to an offset and to coordinates.

#ifndef KILN_KERNELS_GPU_INDEXING_H_
#define KILN_KERNELS_GPU_INDEXING_H_

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>

#include "kernels/check.h"

namespace kiln::gpu {

// Divides numbers in [0, 2^31) by a multiplication and a shift.
//
// With 2^(s-1) < d <= 2^s and m = floor(2^(32+s) / d) + 1, n m / 2^(32+s)
// exceeds n / d by less than 1 / d, so both have the same floor. m has 33 bits;
// `multiplier_` holds the low 32, and the top bit becomes an addition of n.
//
// For d = 10, s is 4 and m is 2^32 + 2,576,980,378. For n = 57 the high word of
// the product is 34, and (34 + 57) >> 4 is 5.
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
    KILN_DCHECK(n >= 0);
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

// A row index or a K index has four dims, the slowest first. Three are D, H and
// W, and a channel or a sample comes either before or after them.
inline constexpr int kDims = 4;
using DimValues = std::array<int32_t, kDims>;

// The sum of each dim times its step. It is unsigned, so that it may wrap:
// steps can be negative, and the dims of a hole may be anything.
constexpr uint32_t Dot(const DimValues& dims, const DimValues& steps) {
  uint32_t sum = 0;
  for (int i = 0; i < kDims; ++i) {
    sum += static_cast<uint32_t>(dims[i]) * static_cast<uint32_t>(steps[i]);
  }
  return sum;
}

// What a number stands for. One that does not exist is a *hole*.
struct Place {
  DimValues dims;
  bool exists;
};

// Numbers the places in a box, with the last dim counting fastest. A dim's
// pitch is how much the number grows with it. A pitch may be more than the
// faster dims fill, which leaves holes. Every number past the box's end is a
// hole too.
//
// For 2 samples of 10x10 pixels, with each 10 along W rounded up to two chunks
// of 8, the sizes are {2, 1, 10, 10} and the pitches {160, 160, 16}. The number
// 185 is the place {1, 0, 1, 9}, and 186 to 191 are holes.
struct Numbering {
  constexpr Place operator[](int32_t number) const {
    Place place = {.dims = {}, .exists = true};
    for (int i = 0; i < kDims; ++i) {
      place.dims[i] = i + 1 < kDims ? pitches[i].Divide(number) : number;
      place.exists &= place.dims[i] < sizes[i];
    }
    return place;
  }

  // The dim that counts along D, H or W, for an `axis` of 0, 1 or 2.
  constexpr int32_t SpatialDim(const DimValues& dims, int axis) const {
    return spatial_first != 0 ? dims[axis] : dims[axis + 1];
  }

  // The other one.
  constexpr int32_t OwnDim(const DimValues& dims) const {
    return spatial_first != 0 ? dims.back() : dims.front();
  }

  std::array<Divisor, kDims - 1> pitches;
  DimValues sizes;
  int32_t spatial_first;  // Whether D, H and W are the first three dims.
};

// A numbering with only its last dim, as the columns have.
struct FlatNumbering {
  constexpr Place operator[](int32_t number) const {
    return {{0, 0, 0, number}, number < size};
  }

  int32_t size;
};

// Within one job and one segment, the row and K indexes together move a
// coordinate by less than this.
inline constexpr int32_t kMaxCoordinateSpan = 1 << 27;

// An axis of a tensor as a job sees it. The indexes move a coordinate from
// `origin` by some v, and it is inside if origin + v is in [0, extent).
struct Range {
  // Makes a 64-bit axis fit 32 bits. An end of the axis that is more than 2^28
  // from the origin is moved to that distance. No v gets that far, even with a
  // chunk added, so every test has the same result. The origin is then within
  // 2^28 of zero, and the extent at most 2^29.
  //
  // For example, an origin 5 before the end of an axis of 2^40 becomes the
  // origin 2^28 on an axis of 2^28 + 5.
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

// The coordinate of a hole. The other index adds either a term that is within
// 2^29 of zero or, if it is a hole too, kNowhere again. So the sum is from 2^29
// to 2^31: it has not wrapped, and it is outside every Range.
inline constexpr uint32_t kNowhere = 1 << 30;

// The buffer offset of a lane that takes no part in an access: it loads zeros
// and stores nothing. Every buffer is smaller than this, so the hardware's
// range check does the masking.
inline constexpr uint32_t kMasked = uint32_t{1} << 31;

// Where a job's share of a tensor lies, in bytes. window.h has an example.
struct Placement {
  uint64_t address;  // Of the whole tensor.
  int64_t bytes;
  // The offset in the tensor at which the first group has every dim 0. If that
  // place is in the padding, this may be outside the tensor. It is taken modulo
  // 2^64, which is harmless, since the offsets of real elements are exact.
  uint64_t origin;
  uint64_t group_step;
  // One group and segment touch only origin + [reach_begin, reach_end).
  int32_t reach_begin;
  int32_t reach_end;
};

// K, cut into equal boxes. Along each dim the last box may be smaller, and has
// that dim's `last_sizes`. `numbering` numbers the boxes.
struct Segments {
  int32_t count;
  Numbering numbering;
  DimValues last_sizes;
};

// How far a tensor moves with each dim of a segment's number, in bytes.
using SegmentSteps = std::array<uint64_t, kDims>;

// One of those boxes.
struct Segment {
  // `index` numbers the places in a box of the full size.
  constexpr Segment(const Segments& all, const Numbering& index, int32_t number)
      : is_only(all.count == 1), sizes(index.sizes) {
    if (is_only) return;
    dims = all.numbering[number].dims;
    for (int i = 0; i < kDims; ++i) {
      const int32_t last = all.last_sizes[i];
      sizes[i] = dims[i] + 1 == all.numbering.sizes[i] ? last : sizes[i];
    }
  }

  constexpr uint64_t Offset(const SegmentSteps& steps) const {
    if (is_only) return 0;
    uint64_t offset = 0;
    for (int i = 0; i < kDims; ++i) {
      offset += static_cast<uint32_t>(dims[i]) * steps[i];
    }
    return offset;
  }

  bool is_only;         // As it nearly always is, which saves the arithmetic.
  DimValues dims = {};  // Which box it is, along each dim.
  DimValues sizes;
};

}  // namespace kiln::gpu

#endif  // KILN_KERNELS_GPU_INDEXING_H_
