#ifndef KILN_LIB_DISPATCH_TABLE_KEY_H_
#define KILN_LIB_DISPATCH_TABLE_KEY_H_

#include <cstddef>

#include "kiln/convolution.h"
#include "kiln/internal/shape.h"
#include "tables/key.h"

namespace kiln::internal {

// The perf-db key under which a problem is filed. `shape` must still have the
// caller's stride and dilation on every axis, as MIOpen's keys do.
//
// A key cannot express uneven padding, gaps, mixed layouts or sizes from 2^31
// up, so such a problem shares the key of a similar one. That is safe because a
// record is only a suggestion.
tables::Key TableKey(const Shape& shape, size_t spatial_rank,
                     const Layout& x_layout, const Layout& y_layout);

}  // namespace kiln::internal

#endif  // KILN_LIB_DISPATCH_TABLE_KEY_H_
