#include "bench/problems/key_to_command.h"

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "kiln/internal/type_table.h"
#include "tables/key.h"
#include "tables/key_parser.h"

namespace kiln::bench {
namespace {

using tables::Key;
using tables::KeyDirection;
using tables::KeyLayout;

// Height, width, depth, as in a key.
using Sizes = std::array<int64_t, 3>;

int64_t Extent(const Key& key, size_t axis) {
  return int64_t{key.dilation[axis]} * (key.filter[axis] - 1) + 1;
}

std::string LayoutFlag(std::string_view flag, const Key& key,
                       KeyLayout layout) {
  if (layout == KeyLayout::kChannelsFirst) return "";
  if (layout == KeyLayout::kBatchLast) return absl::StrCat(" ", flag, " CHWN");
  return absl::StrCat(" ", flag, key.spatial_rank == 3 ? " NDHWC" : " NHWC");
}

std::string Format(const Key& key, const Sizes& x, KeyLayout x_layout,
                   KeyLayout w_layout, KeyLayout y_layout) {
  const bool forward = key.direction == KeyDirection::kForward;
  std::string text = absl::StrFormat(
      "conv%s -n %d -c %d -H %d -W %d -k %d -y %d -x %d -p %d -q %d -u %d -v "
      "%d "
      "-l %d -j %d -g %d -F %d",
      internal::InfoOf(key.type).command_suffix, key.batch,
      forward ? key.in_channels : key.out_channels, x[0], x[1],
      forward ? key.out_channels : key.in_channels, key.filter[0],
      key.filter[1], key.pad[0], key.pad[1], key.stride[0], key.stride[1],
      key.dilation[0], key.dilation[1], key.groups,
      1 << static_cast<int>(key.direction));
  if (key.spatial_rank == 3) {
    absl::StrAppendFormat(&text,
                          " --spatial_dim 3 --in_d %d --fil_d %d --pad_d %d "
                          "--conv_stride_d %d --dilation_d %d",
                          x[2], key.filter[2], key.pad[2], key.stride[2],
                          key.dilation[2]);
  }
  return absl::StrCat(text, LayoutFlag("--in_layout", key, x_layout),
                      LayoutFlag("--fil_layout", key, w_layout),
                      LayoutFlag("--out_layout", key, y_layout));
}

absl::StatusOr<std::string> FromPerfDb(std::string_view text) {
  const absl::StatusOr<Key> key = tables::ParsePerfDbKey(text);
  if (!key.ok()) return key.status();
  Sizes x = {};
  for (int32_t i = 0; i < key->spatial_rank; ++i) {
    x[i] = key->direction == KeyDirection::kForward
               ? key->input[i]
               : int64_t{key->input[i]} * key->stride[i] - 1 + Extent(*key, i) -
                     int64_t{2} * key->pad[i];
  }
  return Format(*key, x, key->layout, key->layout, key->layout);
}

// A key has one padding for each axis, but it also has the size of y. If that
// is the size that SAME padding gives, x / stride rounded up, then the key's
// padding is the one at the beginning, and the one at the end follows from y.
//
// Take x = 10, a filter of 3, a stride of 2 and a padding of 0. Even padding
// gives y = 4, but the key says 5. The fifth window covers x's indexes 8 to 10,
// so the padding at the end is 1.
absl::StatusOr<std::string> FromFindDb(std::string_view text) {
  const absl::StatusOr<tables::FindDbKey> parsed = tables::ParseFindDbKey(text);
  if (!parsed.ok()) return parsed.status();
  const Key& key = parsed->key;
  const bool forward = key.direction == KeyDirection::kForward;
  Sizes x = {};
  std::string end_padding;
  for (int32_t i = 0; i < key.spatial_rank; ++i) {
    x[i] = forward ? key.input[i] : parsed->output[i];
    const int64_t y = forward ? parsed->output[i] : key.input[i];
    const int64_t room = x[i] + int64_t{2} * key.pad[i] - Extent(key, i);
    const int64_t expected = std::max<int64_t>(room, 0) / key.stride[i] + 1;
    if (y == expected) continue;
    const int64_t reach = (y - 1) * key.stride[i] + Extent(key, i) - key.pad[i];
    const int64_t pad_end = std::max<int64_t>(reach - x[i], 0);
    const bool is_same = y == (x[i] + key.stride[i] - 1) / key.stride[i];
    // Too much padding at the beginning leaves room for another window.
    if (!is_same || x[i] - reach >= key.stride[i]) {
      return absl::InvalidArgumentError(
          absl::StrCat("the key gives y a side of ", y, ", but x's side of ",
                       x[i], " gives ", expected));
    }
    absl::StrAppendFormat(&end_padding, " --pad_end_%c %d", "hwd"[i], pad_end);
  }
  return Format(key, x, forward ? key.layout : parsed->output_layout,
                parsed->filter_layout,
                forward ? parsed->output_layout : key.layout) +
         end_padding;
}

}  // namespace

absl::StatusOr<std::string> CommandForKey(std::string_view key) {
  return tables::IsDashedKey(key) ? FromFindDb(key) : FromPerfDb(key);
}

}  // namespace kiln::bench
