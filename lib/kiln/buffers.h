#ifndef KILN_BUFFERS_H_
#define KILN_BUFFERS_H_

#include <cstddef>
#include <optional>

#include "kiln/convolution.h"
#include "kiln/fusion.h"

namespace kiln {
namespace internal {
class Access;
}  // namespace internal

// Weights that a context's PrepareWeights has put in the form that one plan
// reads. The bytes belong to this version of the library; they are not for
// storing.
struct PreparedWeights {
  const void* data = nullptr;
  size_t size = 0;
};

// The tensors of one run. Each pointer is to the tensor's first element, and
// needs only that element's alignment. The output must not share an element
// with an input; every element of it is written, and none of its gaps.
class Buffers {
 public:
  static Buffers Forward(const void* x, const void* w, void* y) {
    return {Direction::kForward, x, w, y};
  }
  static Buffers BackwardData(const void* dy, const void* w, void* dx) {
    return {Direction::kBackwardData, dy, w, dx};
  }
  static Buffers BackwardWeights(const void* x, const void* dy, void* dw) {
    return {Direction::kBackwardWeights, x, dy, dw};
  }

  // The same, with the same bits as the raw weights give.
  static Buffers Forward(const void* x, PreparedWeights w, void* y) {
    return Forward(x, w.data, y).Prepared(w.size);
  }
  static Buffers BackwardData(const void* dy, PreparedWeights w, void* dx) {
    return BackwardData(dy, w.data, dx).Prepared(w.size);
  }

  // The same tensors, with more for the kernel to do as it stores the output.
  Buffers With(const Fusion& fusion) const {
    Buffers fused = *this;
    fused.fusion_ = fusion;
    return fused;
  }

 private:
  friend class internal::Access;
  Buffers(Direction direction, const void* first, const void* second,
          void* output)
      : direction_(direction),
        first_(first),
        second_(second),
        output_(output) {}

  Buffers Prepared(size_t size) && {
    prepared_size_ = size;
    return *this;
  }

  Direction direction_;
  const void* first_;
  const void* second_;
  void* output_;
  Fusion fusion_;
  std::optional<size_t> prepared_size_;
};

// At least Plan::workspace_size bytes. What they hold beforehand does not
// matter, and what they hold afterwards means nothing.
struct Workspace {
  void* data = nullptr;
  size_t size = 0;
};

}  // namespace kiln

#endif  // KILN_BUFFERS_H_
