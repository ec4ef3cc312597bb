#include "bench/inspect/code_object_reader.h"

#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"

namespace kiln::bench {
namespace {

using Kernels = std::map<std::string, CompiledKernel>;

absl::StatusOr<std::string> OutputOf(const std::string& command) {
  // NOLINTNEXTLINE(bugprone-command-processor): the caller's own tools.
  FILE* const pipe = popen(command.c_str(), "r");
  if (pipe == nullptr) return absl::InternalError("could not start " + command);
  std::string output;
  char block[1 << 16];
  while (const size_t count = std::fread(block, 1, sizeof(block), pipe)) {
    output.append(block, count);
  }
  if (pclose(pipe) != 0) return absl::InternalError(command + " failed");
  return output;
}

int64_t Hex(std::string_view text) {
  return std::stoll(std::string(text), nullptr, 16);
}

// The note is YAML. Each kernel starts with "  - .", and its own keys have
// their dot in that column.
void ReadMetadata(std::string_view note, Kernels& kernels) {
  for (const std::string_view entry : absl::StrSplit(note, "\n  - .")) {
    std::map<std::string, int64_t> numbers;
    std::string name;
    for (const std::string_view field : absl::StrSplit(entry, "\n    .")) {
      const std::pair<std::string, std::string_view> parts =
          absl::StrSplit(field.substr(0, field.find('\n')), ':');
      if (int64_t number = 0; absl::SimpleAtoi(parts.second, &number)) {
        numbers[parts.first] = number;
      }
      if (parts.first == "name") {
        name = std::string(absl::StripAsciiWhitespace(parts.second));
      }
    }
    if (!name.empty()) kernels[name].metadata = numbers;
  }
}

// Lines are "0000000000001000 <kernel>:" and
// "\ts_branch 12    // 000000001004: BF82000C <kernel+0x38>".
void ReadInstructions(std::string_view listing, Kernels& kernels) {
  CompiledKernel* kernel = nullptr;
  int64_t start = 0;
  for (const std::string_view line : absl::StrSplit(listing, '\n')) {
    const size_t comment = line.find("// ");
    if (line.ends_with(">:")) {
      const size_t name = line.find('<') + 1;
      kernel = &kernels[std::string(line.substr(name, line.size() - name - 2))];
      start = Hex(line);
    } else if (kernel != nullptr && comment != std::string_view::npos) {
      const size_t target = line.rfind("+0x");
      kernel->instructions.push_back(
          {std::string(line.substr(1, line.find(' ') - 1)),
           Hex(line.substr(comment + 3)),
           target == std::string_view::npos
               ? -1
               : start + Hex(line.substr(target + 1))});
      Instruction& added = kernel->instructions.back();
      const std::string_view text = line.substr(0, comment);
      added.loads_into_lds = absl::StrContains(text, " lds");
      added.waits_for_loads = absl::StrContains(text, "vmcnt") ||
                              absl::StrContains(text, "loadcnt");
      // RDNA issues two operations at once as "first :: second".
      if (const size_t second = line.find(":: ");
          second != std::string_view::npos) {
        const std::string_view rest = line.substr(second + 3);
        kernel->instructions.push_back(
            {std::string(rest.substr(0, rest.find(' '))),
             kernel->instructions.back().address, -1, true});
      }
    }
  }
}

}  // namespace

int Count(std::span<const Instruction> instructions, std::string_view part) {
  return static_cast<int>(
      std::ranges::count_if(instructions, [&](const Instruction& i) {
        return i.mnemonic.find(part) != std::string::npos;
      }));
}

absl::StatusOr<Kernels> ReadCodeObject(std::string_view file,
                                       std::string_view llvm_readobj,
                                       std::string_view llvm_objdump) {
  const auto note = OutputOf(absl::StrCat(llvm_readobj, " --notes ", file));
  if (!note.ok()) return note.status();
  const auto listing =
      OutputOf(absl::StrCat(llvm_objdump, " --disassemble ", file));
  if (!listing.ok()) return listing.status();
  Kernels kernels;
  ReadMetadata(*note, kernels);
  ReadInstructions(*listing, kernels);
  return kernels;
}

}  // namespace kiln::bench
