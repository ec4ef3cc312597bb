// Reads the code objects that this build embeds.

#include "lib/hip/code_objects.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <fstream>
#include <map>
#include <span>
#include <string>
#include <string_view>

#include "absl/strings/str_cat.h"
#include "bench/inspect/code_object_reader.h"
#include "bench/inspect/main_loop.h"
#include "gtest/gtest.h"
#include "kernels/gpu/architecture.h"
#include "kernels/gpu/direct/arguments.h"
#include "kernels/gpu/family.h"
#include "kernels/gpu/igemm/shape.h"
#include "kernels/gpu/kernels.h"
#include "kiln/internal/type_table.h"
#include "lib/gpu/cost_model.h"

namespace kiln::bench {
namespace {

using gpu::Family;
using gpu::Load;
using internal::BuiltCodeObjects;
using internal::CodeObject;

void CheckMetadata(Family family, const gpu::Kernel& kernel,
                   const CompiledKernel& compiled) {
  const gpu::Kernel::Needs needs = kernel.NeedsOn(family);
  const auto& metadata = compiled.metadata;
  EXPECT_EQ(metadata.at("kernarg_segment_size"), needs.argument_bytes);
  EXPECT_EQ(metadata.at("max_flat_workgroup_size"), needs.threads);
  EXPECT_EQ(metadata.at("wavefront_size"), gpu::WaveSize(family));
  EXPECT_EQ(metadata.at("group_segment_fixed_size"), needs.lds_bytes);
  EXPECT_LE(needs.lds_bytes, (family == Family::kCdna4 ? 160 : 64) << 10);
  EXPECT_LE(metadata.at("vgpr_count"), 256);
  EXPECT_EQ(metadata.at("private_segment_fixed_size"), 0);
  EXPECT_EQ(metadata.at("vgpr_spill_count"), 0);
  // Memory is reached only through descriptors, and never atomically.
  for (const char* part :
       {"scratch_", "global_", "flat_", "atomic", "s_swappc"}) {
    EXPECT_EQ(Count(compiled.instructions, part), 0) << part;
  }
  EXPECT_GT(Count(compiled.instructions, "buffer_store"), 0);
}

void CheckMultiply(Family family, const gpu::IgemmShape& shape,
                   std::span<const Instruction> loop) {
  const int lane_sums = shape.rows * shape.columns / shape.Threads(family);
  if (const int bytes = gpu::MatrixOperandBytes(family, shape.type);
      bytes > 0) {
    const int lanes = gpu::WaveSize(family);
    const int k_bytes = family == Family::kRdna3 ? bytes : bytes * lanes / 16;
    EXPECT_EQ(Count(loop, gpu::IsCdna(family) ? "v_mfma_" : "v_wmma_"),
              lane_sums * lanes / 256 * shape.StepChunks(family) *
                  gpu::kChunkBytes / k_bytes);
    EXPECT_EQ(Count(loop, "accvgpr"), 0);
    return;
  }
  if (shape.type == DataType::kFp16 || shape.type == DataType::kInt8) {
    EXPECT_EQ(Count(loop, shape.type == DataType::kFp16 ? "v_dot2" : "v_dot4"),
              4 * shape.StepChunks(family) * lane_sums);
  } else {
    EXPECT_EQ(Count(loop, "fma"), shape.StepElements(family) * lane_sums);
  }
}

void CheckMainLoop(Family family, const gpu::IgemmShape& shape,
                   std::span<const Instruction> loop) {
  CheckMultiply(family, shape, loop);
  int wide = 0;
  int narrow = 0;
  for (const gpu::InputShape& input : {shape.A(family), shape.B(family)}) {
    const int chunks =
        input.tile.lines * shape.StepChunks(family) / shape.Threads(family);
    if (input.load == Load::kGather) {
      narrow += std::max(chunks, 1) * gpu::ChunkElements(shape.type);
    } else {
      wide += std::max(chunks, input.load == Load::kOuter
                                   ? 4 / internal::SizeOf(shape.type)
                                   : 1);
    }
  }
  EXPECT_EQ(
      Count(loop, "buffer_load_b128") + Count(loop, "buffer_load_dwordx4"),
      wide);
  EXPECT_EQ(Count(loop, "buffer_load"), wide + narrow);
  if (shape.LoadsIntoLds(family)) {
    EXPECT_EQ(std::ranges::count_if(loop, &Instruction::loads_into_lds), wide);
    EXPECT_EQ(Count(loop, "ds_write"), 0);
    // Any other wait would keep the loads from overlapping the multiplies.
    EXPECT_EQ(std::ranges::count_if(loop, &Instruction::waits_for_loads), 1);
  }
  // A gather's loop also holds the barrier of its table.
  const int barriers = (shape.HasWideLoads() ? 3 : 4) - shape.Buffers(family);
  EXPECT_EQ(Count(loop, "s_barrier") - Count(loop, "s_barrier_wait"),
            shape.Threads(family) > gpu::WaveSize(family) ? barriers : 0);
}

// The cost model counts on this many.
void CheckPairs(const gpu::Kernel& kernel, std::span<const Instruction> loop) {
  int64_t paired = 0;
  for (size_t i = 1; i < loop.size(); ++i) {
    if (loop[i].is_paired && IsMultiply(loop[i]) && IsMultiply(loop[i - 1])) {
      paired += 2;
    }
  }
  EXPECT_GE(100 * paired / std::ranges::count_if(loop, IsMultiply),
            internal::PairedPercent(kernel));
}

void CheckLoop(Family family, const gpu::Kernel& kernel, const MainLoop& loop) {
  using Kind = gpu::Kernel::Kind;
  ASSERT_FALSE(loop.step.empty());
  for (const auto& part : {loop.step, loop.channel_loop, loop.table}) {
    // Every division starts from a reciprocal.
    EXPECT_EQ(Count(part, "rcp"), 0);
  }
  // A descriptor that has left the scalar unit needs a loop for each load.
  EXPECT_EQ(Count(loop.step, "readfirstlane"), 0);
  if (kernel.kind == Kind::kIgemm) {
    CheckMainLoop(family, kernel.shape, loop.step);
  }
  const DataType multiplied = kernel.kind == Kind::kWinograd
                                  ? kernel.winograd.multiplied()
                                  : kernel.type();
  if (kernel.kind != Kind::kDirect && internal::PairsFmas(family, multiplied)) {
    CheckPairs(kernel, loop.step);
  }
}

// The most loads that the kernel starts with no wait between them.
int LongestRunOfLoads(const CompiledKernel& compiled) {
  int longest = 0;
  int run = 0;
  for (const Instruction& instruction : compiled.instructions) {
    if (instruction.waits_for_loads) run = 0;
    if (instruction.mnemonic.starts_with("buffer_load")) {
      longest = std::max(longest, ++run);
    }
  }
  return longest;
}

// These kernels have no multiplies to hide a load behind, only other loads.
void CheckLoadsInFlight(const gpu::Kernel& kernel,
                        const CompiledKernel& compiled) {
  using Kind = gpu::Kernel::Kind;
  const int chunk = gpu::ChunkElements(kernel.type());
  const int least = kernel.kind == Kind::kReduce   ? gpu::kReduceLoads
                    : kernel.kind == Kind::kRepack ? chunk
                    : kernel.kind == Kind::kDirect ? gpu::kPacksInFlight * chunk
                                                   : 0;
  EXPECT_GE(LongestRunOfLoads(compiled), least);
}

TEST(CodeObjectsTest, HoldTheListedKernelsAsTheHostExpectsThem) {
  ASSERT_FALSE(BuiltCodeObjects().empty());
  const char* const readobj = std::getenv("READOBJ");
  const char* const objdump = std::getenv("OBJDUMP");
  if (readobj == nullptr || objdump == nullptr) {
    FAIL() << "Bazel names the tools";
  }
  for (const CodeObject& code : BuiltCodeObjects()) {
    const Family family = gpu::FirstThatRuns(code.target)->family;
    const std::string path = testing::TempDir() + "code_object";
    std::ofstream(path, std::ios::binary)
        << std::string_view(code.begin, code.end);
    const auto compiled = ReadCodeObject(path, readobj, objdump);
    ASSERT_TRUE(compiled.ok()) << compiled.status();
    EXPECT_EQ(compiled->size(), gpu::KernelsOf(code.type).size());
    for (const gpu::Kernel& kernel : gpu::KernelsOf(code.type)) {
      SCOPED_TRACE(absl::StrCat(kernel.name, " on ", code.target));
      ASSERT_TRUE(compiled->contains(kernel.name));
      CheckMetadata(family, kernel, compiled->at(kernel.name));
      CheckLoadsInFlight(kernel, compiled->at(kernel.name));
      if (!kernel.HasMainLoop()) continue;
      CheckLoop(family, kernel,
                FindMainLoop(family, kernel, compiled->at(kernel.name), false));
      if (kernel.kind == gpu::Kernel::Kind::kIgemm &&
          gpu::CanMultiplyAsBf16(family, kernel.type())) {
        CheckLoop(
            family, kernel,
            FindMainLoop(family, kernel, compiled->at(kernel.name), true));
      }
    }
  }
}

// A kernel that asks the type table at run time, rather than in a constant
// expression, gets the table as a symbol of its code object and loads from it.
TEST(CodeObjectsTest, HoldNoVariableOfTheHost) {
  ASSERT_FALSE(BuiltCodeObjects().empty());
  for (const CodeObject& code : BuiltCodeObjects()) {
    // The kernels' own names are not mangled.
    EXPECT_EQ(std::string_view(code.begin, code.end).find("_ZN4kiln"),
              std::string_view::npos)
        << internal::Name(code.type) << " on " << code.target;
  }
}

TEST(CodeObjectsTest, StayWithinTheBudgetOfEachTarget) {
  EXPECT_LE(gpu::kKernelCount, 200);
  std::map<std::string_view, int64_t> sizes;
  for (const CodeObject& code : BuiltCodeObjects()) {
    sizes[code.target] += code.end - code.begin;
  }
  for (const auto [target, bytes] : sizes) {
    EXPECT_LE(bytes, 3'000'000) << target;
  }
}

}  // namespace
}  // namespace kiln::bench
