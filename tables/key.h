// The key of a perf-db record, field for field as MIOpen writes it.

#ifndef KILN_TABLES_KEY_H_
#define KILN_TABLES_KEY_H_

#include <array>
#include <compare>
#include <cstdint>

#include "kiln/data_type.h"

namespace kiln::tables {

enum class KeyLayout : uint8_t {
  kChannelsFirst,  // NCHW, NCDHW
  kChannelsLast,   // NHWC, NDHWC
  kBatchLast,      // CHWN
};

enum class KeyDirection : uint8_t { kForward, kBackwardData, kBackwardWeights };

// Spatial values are in the order height, width, depth.
using KeyTriple = std::array<int32_t, 3>;

// Two things differ from what the names suggest:
//  - In both backward directions x and y trade places: `in_channels`, `input`
//    and `layout` describe y, and `out_channels` describes x.
//  - A 2-D key has a depth stride and a depth dilation of 0.
struct Key {
  int32_t spatial_rank = 0;
  int32_t in_channels = 0;
  KeyTriple input = {};
  KeyTriple filter = {};
  int32_t out_channels = 0;
  int32_t batch = 0;
  KeyTriple pad = {};
  KeyTriple stride = {};
  KeyTriple dilation = {};
  int32_t bias = 0;
  int32_t groups = 0;
  KeyLayout layout = KeyLayout::kChannelsFirst;
  DataType type = DataType::kFp32;
  KeyDirection direction = KeyDirection::kForward;
  // Leaves no padding, so that the hash can take whole words.
  uint8_t unused = 0;

  friend constexpr auto operator<=>(const Key&, const Key&) = default;
};

}  // namespace kiln::tables

#endif  // KILN_TABLES_KEY_H_
