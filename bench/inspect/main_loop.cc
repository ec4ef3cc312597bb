#include "bench/inspect/main_loop.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <map>
#include <set>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/strings/match.h"
#include "bench/inspect/code_object_reader.h"
#include "kernels/gpu/family.h"
#include "kernels/gpu/kernels.h"
#include "kiln/data_type.h"

namespace kiln::bench {
namespace {

// Instructions that are entered only at the first and left only at the last.
struct Block {
  std::span<const Instruction> instructions;
  std::vector<size_t> next = {};
  std::vector<size_t> previous = {};
};

using Loop = std::set<size_t>;  // Of blocks.

std::vector<Block> CutIntoBlocks(std::span<const Instruction> all) {
  std::set<int64_t> targets;
  for (const Instruction& i : all) targets.insert(i.branch_target);
  std::vector<Block> blocks;
  std::map<int64_t, size_t> block_at;
  for (size_t begin = 0, end = 1; begin < all.size(); ++end) {
    const Instruction& last = all[end - 1];
    if (end == all.size() || last.branch_target >= 0 ||
        last.mnemonic == "s_endpgm" ||
        (!all[end].is_paired && targets.contains(all[end].address))) {
      block_at[all[begin].address] = blocks.size();
      blocks.push_back({all.subspan(begin, end - begin)});
      begin = end;
    }
  }
  for (size_t i = 0; i < blocks.size(); ++i) {
    const auto link = [&](size_t to) {
      blocks[i].next.push_back(to);
      blocks[to].previous.push_back(i);
    };
    const Instruction& last = blocks[i].instructions.back();
    if (block_at.contains(last.branch_target)) {
      link(block_at[last.branch_target]);
    }
    if (i + 1 < blocks.size() && last.mnemonic != "s_branch" &&
        last.mnemonic != "s_endpgm") {
      link(i + 1);
    }
  }
  return blocks;
}

// An edge to a block on the path that led here closes a loop, which holds all
// that reaches the edge without passing that block. The smallest come first.
std::vector<Loop> FindLoops(const std::vector<Block>& blocks) {
  std::map<size_t, Loop> by_head;
  std::set<size_t> seen = {0};
  std::vector<std::pair<size_t, size_t>> path = {{0, 0}};  // With edges taken.
  while (!path.empty()) {
    const size_t from = path.back().first;
    if (path.back().second == blocks[from].next.size()) {
      path.pop_back();
      continue;
    }
    const size_t to = blocks[from].next[path.back().second++];
    if (seen.insert(to).second) {
      path.emplace_back(to, 0);
    } else if (std::ranges::count(path, to, &std::pair<size_t, size_t>::first) >
               0) {
      Loop& loop = by_head[to];
      loop.insert(to);
      for (std::vector<size_t> open = {from}; !open.empty();) {
        const size_t block = open.back();
        open.pop_back();
        if (!loop.insert(block).second) continue;
        open.insert(open.end(), blocks[block].previous.begin(),
                    blocks[block].previous.end());
      }
    }
  }
  std::vector<Loop> loops;
  loops.reserve(by_head.size());
  for (const auto& [head, loop] : by_head) loops.push_back(loop);
  std::ranges::stable_sort(loops, {}, [](const Loop& l) { return l.size(); });
  return loops;
}

}  // namespace

bool IsMultiply(const Instruction& instruction) {
  return std::ranges::any_of(
      std::initializer_list<std::string_view>{"wmma", "fma", "_dot",
                                              "mad_i32_i24"},
      [&](auto part) { return absl::StrContains(instruction.mnemonic, part); });
}

MainLoop FindMainLoop(gpu::Family family, const gpu::Kernel& kernel,
                      const CompiledKernel& compiled, bool fp16_as_bf16) {
  using Kind = gpu::Kernel::Kind;
  const std::vector<Block> blocks = CutIntoBlocks(compiled.instructions);
  const std::vector<Loop> loops = FindLoops(blocks);
  const auto has = [&](const Loop& loop, std::string_view part) {
    return std::ranges::any_of(loop, [&](size_t block) {
      return Count(blocks[block].instructions, part) > 0;
    });
  };
  const auto multiplies = [&](const Loop& loop) {
    return (has(loop, "ds_read") || has(loop, "ds_load")) &&
           !has(loop, "buffer_store") &&
           std::ranges::any_of(loop, [&](size_t block) {
             return std::ranges::any_of(blocks[block].instructions, IsMultiply);
           });
  };
  const auto is_step = [&](const Loop& loop) {
    const bool converts = kernel.type() == DataType::kFp16 && has(loop, "bf16");
    return multiplies(loop) && converts == fp16_as_bf16 &&
           (kernel.kind == Kind::kDirect || has(loop, "buffer_load"));
  };
  const auto count_multiplies = [&](const Loop& loop) {
    int64_t count = 0;
    for (const size_t block : loop) {
      count += std::ranges::count_if(blocks[block].instructions, IsMultiply);
    }
    return count;
  };
  auto step = std::ranges::find_if(loops, is_step);
  if (step == loops.end()) return {};
  // The loop for a zero point has more multiplies than the plain one.
  const bool has_two =
      kernel.kind == Kind::kIgemm && kernel.shape.TakesZeroPoint();
  for (auto other = step; has_two && other != loops.end(); ++other) {
    if (is_step(*other) && count_multiplies(*other) < count_multiplies(*step)) {
      step = other;
    }
  }
  const auto inner = std::find_if(loops.begin(), step, [&](const Loop& loop) {
    return multiplies(loop) && std::ranges::includes(*step, loop);
  });
  auto outer = step;
  if (kernel.kind == Kind::kWinograd ||
      (kernel.kind == Kind::kIgemm && kernel.shape.HasWideLoads())) {
    outer = std::find_if(step + 1, loops.end(), [&](const Loop& loop) {
      return std::ranges::includes(loop, *step);
    });
    if (outer == loops.end()) return {};
  }

  // Plain multiplies are in a loop of their own, with a turn for each chunk.
  const int step_chunks = kernel.kind == Kind::kWinograd
                              ? kernel.winograd.StepWords(family) / 4
                              : kernel.shape.StepChunks(family);
  MainLoop found;
  for (const size_t block : *outer) {
    // Only a table's entries need the lanes to divide.
    const bool tabulates =
        kernel.kind == Kind::kIgemm && has({block}, "v_mul_hi");
    std::vector<Instruction>& part =
        tabulates                     ? found.table
        : !step->contains(block)      ? found.channel_loop
        : has({block}, "v_alignbyte") ? found.shifts
                                      : found.step;
    const bool turns = inner != step && inner->contains(block);
    for (int i = 0; i < (turns ? step_chunks : 1); ++i) {
      part.insert(part.end(), blocks[block].instructions.begin(),
                  blocks[block].instructions.end());
    }
  }
  return found;
}

}  // namespace kiln::bench
