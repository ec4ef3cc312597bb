#include "kernels/cpu/isa/compiled.h"

#include <functional>

#include "kernels/cpu/instruction_sets.h"
#include "kernels/cpu/kernel_set.h"

namespace kiln::cpu {

// BUILD.bazel defines this as a list such as "kPortableKernels,kAvx2Kernels".
// Each of those is in its own file in this folder.
extern const KernelSet KILN_KERNEL_SETS;

const KernelSet* CompiledKernels(const InstructionSet& set) {
  static constexpr std::reference_wrapper<const KernelSet> kCompiled[] = {
      KILN_KERNEL_SETS};
  for (const KernelSet& kernels : kCompiled) {
    if (kernels.instruction_set == &set) return &kernels;
  }
  return nullptr;
}

}  // namespace kiln::cpu
