// Reads a code object's metadata and instructions, with LLVM's tools.

#ifndef KILN_BENCH_INSPECT_CODE_OBJECT_READER_H_
#define KILN_BENCH_INSPECT_CODE_OBJECT_READER_H_

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"

namespace kiln::bench {

struct Instruction {
  std::string mnemonic;
  int64_t address = 0;
  int64_t branch_target = -1;
  bool is_paired = false;  // It issues together with the one before.
  bool loads_into_lds = false;
  bool waits_for_loads = false;  // For some or all of those from memory.
};

struct CompiledKernel {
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

}  // namespace kiln::bench

#endif  // KILN_BENCH_INSPECT_CODE_OBJECT_READER_H_
