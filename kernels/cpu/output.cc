#include "kernels/cpu/output.h"

#include <cstddef>
#include <cstdint>
#include <iterator>
#include <span>

#include "kernels/cpu/copy_box.h"
#include "kernels/cpu/kernel_set.h"
#include "kernels/cpu/rescale.h"
#include "kernels/epilogue.h"

namespace kiln::cpu {

Output Output::Advanced(int64_t elements, int64_t biases) const {
  const auto advance = [this](const void*& data, int64_t count) {
    if (data != nullptr) {
      data = static_cast<const std::byte*>(data) + count * SizeOf(type);
    }
  };
  Output advanced = *this;
  advanced.c += elements * SizeOf(type);
  advance(advanced.epilogue.residual, elements);
  advance(advanced.epilogue.bias, biases);
  return advanced;
}

void WriteOutput(const KernelSet& kernels, std::span<Word> sums,
                 std::span<const OutputBox> boxes, const Output& output,
                 Word* spare) {
  const kernels::Epilogue& epilogue = output.epilogue;
  if (output.rescaling.exists()) {
    for (const OutputBox& box : boxes) {
      WriteRescaled(kernels, &sums[box.word], box, output);
    }
    return;
  }
  if (!epilogue.IsIdentity()) {
    Word* const residual = epilogue.residual != nullptr ? spare : nullptr;
    Word* const bias = epilogue.bias != nullptr ? spare + sums.size() : nullptr;
    const auto elements = [&](const void* data) {
      return Elements{output.type, static_cast<const std::byte*>(data)};
    };
    for (const OutputBox& box : boxes) {
      if (residual != nullptr) {
        LoadBox(kernels, elements(epilogue.residual) + box.c, box.loops,
                residual + box.word);
      }
      if (bias != nullptr) {
        LoadBox(kernels, elements(epilogue.bias) + box.bias, box.bias_loops,
                bias + box.word);
      }
    }
    kernels.movers().apply_epilogue(epilogue, residual, bias, std::ssize(sums),
                                    sums.data());
  }
  for (const OutputBox& box : boxes) {
    StoreBox(kernels, &sums[box.word], box.loops, output.type,
             output.c + box.c * SizeOf(output.type));
  }
}

}  // namespace kiln::cpu
