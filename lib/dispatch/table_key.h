#ifndef KILN_LIB_DISPATCH_TABLE_KEY_H_
#define KILN_LIB_DISPATCH_TABLE_KEY_H_

#include "kiln/problem.h"
#include "tables/key.h"

namespace kiln::internal {

// The perf-db key under which a problem is filed.
//
// A key cannot express uneven padding, gaps, mixed layouts or sizes from 2^31
// up, so such a problem shares the key of a similar one. That is safe because a
// record is only a suggestion.
tables::Key TableKeyOf(const Problem& problem);

}  // namespace kiln::internal

#endif  // KILN_LIB_DISPATCH_TABLE_KEY_H_
