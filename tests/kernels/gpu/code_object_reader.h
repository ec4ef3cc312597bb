// Reads a code object's metadata and instructions, with LLVM's tools.

#ifndef KILN_TESTS_KERNELS_GPU_CODE_OBJECT_READER_H_
#define KILN_TESTS_KERNELS_GPU_CODE_OBJECT_READER_H_

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"

namespace kiln::test {

struct Instruction {
  std::string mnemonic;
  int64_t address = 0;
  int64_t branch_target = -1;
};

struct CompiledKernel {
  // The shortest loop that loads, reads chunks of LDS and does not store, if
  // there is one.
  std::span<const Instruction> MainLoop() const;

  // By the note's names, such as "vgpr_count".
  std::map<std::string, int64_t> metadata;
  std::vector<Instruction> instructions;
};

// How many of the mnemonics hold `part`.
int Count(std::span<const Instruction> instructions, std::string_view part);

// By name. All three arguments are paths, which a shell must take as they are.
absl::StatusOr<std::map<std::string, CompiledKernel>> ReadCodeObject(
    std::string_view file, std::string_view llvm_readobj,
    std::string_view llvm_objdump);

}  // namespace kiln::test

#endif  // KILN_TESTS_KERNELS_GPU_CODE_OBJECT_READER_H_
