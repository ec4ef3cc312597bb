#include "bench/reference/operations/members.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "absl/functional/function_ref.h"
#include "bench/reference/operations/data.h"
#include "bench/reference/operations/spec.h"
#include "kiln/convolution.h"
#include "kiln/operation.h"

namespace kiln::reference {

int64_t CountOf(const Dims& lengths) {
  int64_t count = 1;
  for (const int64_t length : lengths) count *= length;
  return count;
}

Dims PitchesOf(const Dims& lengths) {
  Dims pitches(lengths.size());
  int64_t pitch = 1;
  for (size_t i = lengths.size(); i-- > 0; pitch *= lengths[i]) {
    pitches[i] = lengths[i] == 1 ? 0 : pitch;
  }
  return pitches;
}

void ForEachSet(const Dims& lengths, const Dims& sets,
                absl::FunctionRef<void(size_t, Members)> visit) {
  Dims within = lengths;
  for (size_t i = 0; i < lengths.size(); ++i) {
    if (sets[i] != 1) within[i] = 1;
  }
  const std::vector<int64_t> offsets = OffsetsOf(within, PitchesOf(lengths));
  std::vector<int64_t> members(offsets.size());
  size_t set = 0;
  for (const int64_t first : OffsetsOf(sets, PitchesOf(lengths))) {
    for (size_t i = 0; i < offsets.size(); ++i) members[i] = first + offsets[i];
    visit(set++, members);
  }
}

void ForEachWindow(const Pooling& pooling, const Dims& x, const Dims& y,
                   absl::FunctionRef<void(int64_t, const Window&)> visit) {
  const Dims pitches = PitchesOf(x);
  const Dims window_pitches = PitchesOf(pooling.window);
  const int64_t image = CountOf({x.begin() + 2, x.end()});
  for (int64_t output = 0; output < CountOf(y); ++output) {
    Dims inside(x.size());
    int64_t first = 0;
    int64_t first_position = 0;
    int64_t rest = output;
    for (size_t i = x.size(); i-- > 0; rest /= y[i]) {
      const int64_t start = rest % y[i] * pooling.stride[i] - pooling.pad[i];
      const int64_t begin = std::max<int64_t>(start, 0);
      inside[i] = std::max<int64_t>(
          std::min(start + pooling.window[i], x[i]) - begin, 0);
      first += begin * pitches[i];
      first_position += (begin - start) * window_pitches[i];
    }
    Window window = {
        OffsetsOf(inside, pitches), OffsetsOf(inside, window_pitches),
        static_cast<double>(pooling.kind == Pooling::kAverage
                                ? std::max<int64_t>(CountOf(inside), 1)
                                : CountOf(pooling.window))};
    for (size_t i = 0; i < window.members.size(); ++i) {
      window.members[i] += first;
      window.positions[i] = pooling.indexes_are_in_window
                                ? window.positions[i] + first_position
                                : window.members[i] % image;
    }
    visit(output, window);
  }
}

Pooling OnEveryDimension(const Pooling& pooling, size_t rank) {
  Pooling all = pooling;
  all.window = all.stride = {1, 1};
  all.pad = {0, 0};
  for (size_t axis = 0; axis + 2 < rank; ++axis) {
    all.window.push_back(OnAxis(pooling.window, axis));
    all.stride.push_back(OnAxis(pooling.stride, axis));
    all.pad.push_back(OnAxis(pooling.pad, axis));
  }
  return all;
}

}  // namespace kiln::reference
