#include "kernels/cpu/winograd/tile_transforms.h"

#include <algorithm>
#include <cstdint>

#include "kernels/check.h"
#include "kernels/cpu/kernel_set.h"
#include "kernels/cpu/winograd/form.h"

namespace kiln::cpu {
namespace {

const AxisTransforms& TransformsOf(const KernelSet& kernels,
                                   const TiledAxis& axis) {
  const auto* const found =
      std::ranges::find_if(kernels.transforms(), [&](const AxisTransforms& t) {
        return t.point_count == axis.points() &&
               t.tap_count == axis.pieces.length;
      });
  KILN_DCHECK(found != kernels.transforms().end());
  return *found;
}

}  // namespace

GridPointers EvenlySpaced(Word* first, int64_t stride, int64_t count) {
  GridPointers pointers = {};
  for (int64_t i = 0; i < count; ++i) pointers[i] = first + i * stride;
  return pointers;
}

TileTransforms::TileTransforms(const KernelSet& kernels,
                               const WinogradForm& form, Halfway& halfway)
    : halfway_(EvenlySpaced(halfway.data(), kPassWords, form.points())) {
  const AxisTransforms& h = TransformsOf(kernels, form.h);
  const AxisTransforms& w = TransformsOf(kernels, form.w);
  inputs_ = {{h.inputs, h.point_count, h.point_count},
             {w.inputs, w.point_count, w.point_count}};
  taps_ = {{h.taps, h.tap_count, h.point_count},
           {w.taps, w.tap_count, w.point_count}};
  outputs_ = {{h.outputs, h.point_count, form.h.tiles.length},
              {w.outputs, w.point_count, form.w.tiles.length}};
}

}  // namespace kiln::cpu
