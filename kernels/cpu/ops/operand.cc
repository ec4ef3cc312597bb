#include "kernels/cpu/ops/operand.h"

#include <bit>
#include <cstddef>
#include <cstdint>
#include <span>

#include "kernels/cpu/copy_box.h"
#include "kernels/cpu/kernel_set.h"
#include "kernels/cpu/output.h"
#include "kiln/data_type.h"

namespace kiln::cpu {
namespace {

// Writes each element's offset, for the loops from `number` on.
void WritePositions(const CopyLoops& loops, size_t number, int64_t first,
                    Word* to) {
  const CopyLoop loop = number < loops.size() ? loops[number] : CopyLoop();
  for (int64_t i = 0; i < loop.count; ++i) {
    const int64_t position = first + i * loop.tensor_stride;
    Word* const word = to + i * loop.word_stride;
    if (number + 1 < loops.size()) {
      WritePositions(loops, number + 1, position, word);
    } else {
      *word = std::bit_cast<Word>(static_cast<int32_t>(position));
    }
  }
}

}  // namespace

bool SuitsDirectType(const Operand& operand, DataType type) {
  const bool are_words =
      type == DataType::kFp32 && SizeOf(operand.type) == sizeof(Word);
  return operand.data != nullptr && !operand.blends() &&
         (operand.type == type || are_words);
}

void LoadOperand(const KernelSet& kernels, const Operand& operand,
                 int64_t first, const CopyLoops& loops, Word* to) {
  if (operand.is_position) return WritePositions(loops, 0, first, to);
  LoadBox(kernels,
          Elements{operand.type, static_cast<std::byte*>(operand.data)} + first,
          loops, to);
}

void StoreOperand(const KernelSet& kernels, std::span<Word> words,
                  const Operand& operand, int64_t first, const CopyLoops& loops,
                  Word* spare) {
  OutputBox box;
  box.c = first;
  box.loops = loops;
  // alpha * value + beta * old has the form of an epilogue.
  WriteOutput(kernels, words, {&box, 1},
              {operand.type,
               static_cast<std::byte*>(operand.data),
               {.residual = operand.beta != 0 ? operand.data : nullptr,
                .scale = operand.alpha,
                .residual_scale = operand.beta}},
              spare);
}

}  // namespace kiln::cpu
