// Gives the channels of any place in a box of a tensor as neighbouring words,
// up to a whole vector, which is how the transforms read them. For A, a place
// is a pixel. For B it is a value of k, and its "channels" are the columns.
//
// It works in one of three ways:
//   - It points into the tensor, if that is fp32 and has its channels in whole
//     vectors.
//   - Otherwise Open copies the whole box, transposing it if need be.
//   - If the box is too large for that, or mostly unwanted, as with a large
//     dilation, Locate copies just the places that it is asked for.

#ifndef KILN_KERNELS_CPU_WINOGRAD_CHANNEL_READER_H_
#define KILN_KERNELS_CPU_WINOGRAD_CHANNEL_READER_H_

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>

#include "kernels/correlation.h"
#include "kernels/cpu/box.h"
#include "kernels/cpu/kernel_set.h"
#include "kernels/cpu/operand_format.h"
#include "kernels/cpu/winograd/form.h"
#include "kernels/cpu/winograd/tile_transforms.h"

namespace kiln::cpu {

// The offsets of an input tile's or a piece's places along one axis.
struct AxisOffsets {
  std::span<const int64_t> all() const {
    return std::span(offsets).first(count);
  }

  std::array<int64_t, kMaxAxisPoints> offsets;
  int64_t count;
  bool is_inside = true;  // None of them is kOutside.
};

class ChannelReader {
 public:
  // An offset that stands for channels of zeros, whatever is added to it.
  static constexpr int64_t kOutside = int64_t{-1} << 62;
  static constexpr int64_t kMaxChannels = 512;

  ChannelReader(const KernelSet& kernels, DataType type, const PerAxis& strides,
                int64_t channel_stride, std::span<Word> buffer)
      : kernels_(kernels),
        type_(type),
        strides_(strides),
        channel_stride_(channel_stride),
        buffer_(buffer) {}

  bool ReadsInPlace(int64_t channels) const {
    return ElementsAreWords(type_) && channel_stride_ == 1 &&
           channels % kernels_.lanes == 0;
  }

  // Starts on another box, which is inside the tensor. `wanted` is how many
  // places will be asked for, counting repeats.
  void Open(const std::byte* tensor, const Box& box, int64_t channels,
            int64_t wanted);

  // A place's offset is the sum of this over the axes.
  int64_t Offset(size_t axis, int64_t coordinate) const {
    return (coordinate - begin_[axis]) * pitches_[axis];
  }

  // The channels at each sum of an offset of `h` and one of `w`. They last
  // until the next call. In one box, all offsets that are inside must be spaced
  // alike.
  Grid<const Word> Locate(const AxisOffsets& h, const AxisOffsets& w) {
    if (words_ == nullptr || !h.is_inside || !w.is_inside) {
      ListPlaces(h, w, places_.data());
      return {places_.data()};
    }
    // Most are inside, and so can share a table.
    const int64_t first = h.offsets[0] + w.offsets[0];
    if (!first_inside_.has_value()) {
      ListPlaces(h, w, inside_places_.data());
      first_inside_ = first;
    }
    return {inside_places_.data(), first - *first_inside_};
  }

 private:
  void ListPlaces(const AxisOffsets& h, const AxisOffsets& w,
                  const Word** places) const;

  const KernelSet& kernels_;
  const DataType type_;
  const PerAxis& strides_;
  const int64_t channel_stride_;
  const std::span<Word> buffer_;

  const std::byte* first_ = nullptr;  // The box's first element in the tensor.
  const Word* words_ = nullptr;       // Null if each Locate copies.
  int64_t channels_ = 0;
  PerAxis begin_ = {};
  PerAxis pitches_ = {};
  std::array<const Word*, kMaxPoints> places_;
  std::array<const Word*, kMaxPoints> inside_places_;
  std::optional<int64_t> first_inside_;  // The offset that those are for.
};

}  // namespace kiln::cpu

#endif  // KILN_KERNELS_CPU_WINOGRAD_CHANNEL_READER_H_
