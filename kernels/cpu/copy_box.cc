#include "kernels/cpu/copy_box.h"

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>

#include "kernels/cpu/kernel_set.h"
#include "kernels/cpu/operand_format.h"
#include "kiln/internal/type_table.h"

namespace kiln::cpu {
namespace {

// The loops of a box from the innermost out, which follow the tensor's memory
// as far as a mover allows.
class Nest {
 public:
  explicit Nest(const CopyLoops& given) : size_(given.size()) {
    // A loop that repeats the tensor's elements goes outside, unless it is the
    // one that is contiguous in the words.
    const auto order = [](const CopyLoop& loop) {
      return loop.tensor_stride == 0 && loop.word_stride != 1
                 ? ~uint64_t{0}
                 : static_cast<uint64_t>(loop.tensor_stride);
    };
    for (size_t i = 0; i < size_; ++i) {
      size_t place = i;
      for (; place > 0 && order(loops_[place - 1]) > order(given[i]); --place) {
        loops_[place] = loops_[place - 1];
      }
      loops_[place] = given[i];
    }
    Join();
    for (size_t i = 2; i < size_; ++i) {
      if (loops_[i].word_stride != 1) continue;
      std::rotate(&loops_[1], &loops_[i], &loops_[i] + 1);
      break;
    }
  }

  int64_t inner_tensor_stride() const { return loops_[0].tensor_stride; }

  // Calls `move(copy, element, word)` for each index of the outer loops.
  template <typename Move>
  void Run(const Slots& slots, Move move) const {
    const Copy copy = {loops_[2], loops_[1], loops_[0], slots};
    RunLoop(size_, 0, 0,
            [&](int64_t element, int64_t word) { move(copy, element, word); });
  }

 private:
  void Join() {
    size_t kept = 0;
    for (size_t i = 0; i < size_; ++i) {
      const CopyLoop loop = loops_[i];
      loops_[i] = {};
      CopyLoop* const last = kept > 0 ? &loops_[kept - 1] : nullptr;
      if (last != nullptr &&
          loop.tensor_stride == last->count * last->tensor_stride &&
          loop.word_stride == last->count * last->word_stride) {
        last->count *= loop.count;
      } else {
        loops_[kept++] = loop;
      }
    }
    size_ = kept;
  }

  template <typename Body>
  void RunLoop(size_t loops, int64_t element, int64_t word,
               const Body& body) const {
    if (loops <= 3) return body(element, word);
    const CopyLoop& loop = loops_[loops - 1];
    for (int64_t i = 0; i < loop.count; ++i) {
      RunLoop(loops - 1, element + i * loop.tensor_stride,
              word + i * loop.word_stride, body);
    }
  }

  std::array<CopyLoop, CopyLoops::kCapacity> loops_;
  size_t size_;
};

}  // namespace

void LoadBox(const KernelSet& kernels, Elements from, const CopyLoops& loops,
             Word* to) {
  const Movers::Load widen =
      kernels.movers().widen[internal::IndexOf(from.type)];
  Nest(loops).Run({}, [&](const Copy& copy, int64_t element, int64_t word) {
    widen((from + element).first, copy, to + word);
  });
}

void LoadBox(const KernelSet& kernels, Elements from, const CopyLoops& loops,
             OperandFormat format, const Slots& slots, Word* to) {
  const Nest nest(loops);
  const Movers::Loads& loads =
      kernels.movers().load[IndexOf(format)][internal::IndexOf(from.type)];
  const bool are_neighbours = slots.stride == 1 &&
                              slots.count == InfoOf(format).slots &&
                              nest.inner_tensor_stride() == slots.count;
  const Movers::Load load = are_neighbours ? loads.neighbours : loads.any;
  nest.Run(slots, [&](const Copy& copy, int64_t element, int64_t word) {
    load((from + element).first, copy, to + word);
  });
}

void StoreBox(const KernelSet& kernels, const Word* from,
              const CopyLoops& loops, DataType type, std::byte* to) {
  const auto store = kernels.movers().store[internal::IndexOf(type)];
  Nest(loops).Run({}, [&](const Copy& copy, int64_t element, int64_t word) {
    store(from + word, copy, to + element * SizeOf(type));
  });
}

}  // namespace kiln::cpu
