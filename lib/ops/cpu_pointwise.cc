#include "lib/ops/cpu_pointwise.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <utility>

#include "kernels/correlation.h"
#include "kernels/cpu/box.h"
#include "kernels/cpu/igemm/igemm.h"
#include "kernels/cpu/kernel_set.h"
#include "kernels/cpu/output.h"
#include "kernels/epilogue.h"
#include "lib/core/arguments.h"
#include "lib/cpu/cpu_solver.h"
#include "lib/cpu/workers.h"
#include "lib/ops/pointwise.h"

namespace kiln::internal {
namespace {

using kernels::PerAxis;

constexpr cpu::AxisOrder kInOrder = {0, 1, 2, 3, 4};

// A block of a tensor as a matrix, whose columns are the dimension `across`.
class Block {
 public:
  Block(const cpu::KernelSet& kernels, DataType type, const cpu::Box& box,
        size_t across, cpu::IgemmScratch& scratch)
      : movers_(kernels.movers_for(type)),
        lines_(box),
        across_(across),
        columns_(std::exchange(lines_.size[across], 1)),
        width_(kernels::RoundUp(columns_, kernels.lanes)),
        offsets_(scratch.k_offsets.data()) {}

  int64_t lines() const { return kernels::Volume(lines_.size); }
  int64_t columns() const { return columns_; }
  cpu::Panels PanelsAt(cpu::Word* words) const { return {words, width_, 0}; }

  // Valid until the next call.
  cpu::Scatter In(const PerAxis& strides) const {
    cpu::ListOffsets(lines_, kInOrder, strides, offsets_);
    return {offsets_, lines(), columns_, strides[across_]};
  }

  cpu::Panels Pack(const void* tensor, const PerAxis& strides,
                   cpu::Word* words) const {
    movers_.pack(tensor, In(strides), PanelsAt(words));
    return PanelsAt(words);
  }

 private:
  const cpu::Movers& movers_;
  cpu::Box lines_;
  const size_t across_;
  const int64_t columns_;
  const int64_t width_;
  int64_t* const offsets_;
};

// Up to `lines` places of the other dimensions, by `columns` of `across`.
PerAxis BlockSizes(PerAxis lengths, size_t across, int64_t lines,
                   int64_t columns) {
  const int64_t length = std::exchange(lengths[across], 1);
  PerAxis sizes = cpu::FitSizes(lengths, lines);
  sizes[across] = std::min(length, columns);
  return sizes;
}

kernels::Epilogue Blend(float alpha, float beta, const void* out) {
  return {.residual = beta != 0 ? out : nullptr,
          .scale = alpha,
          .residual_scale = beta};
}

}  // namespace

void RunOnCpu(const cpu::KernelSet& kernels, const Pointwise& pass,
              Workers& workers) {
  const Pointwise merged = Merged(pass);
  const kernels::Epilogue epilogue = EpilogueOf(pass.fusion);
  const DataType type = pass.type;
  constexpr size_t kLast = kernels::kAxes - 1;
  const cpu::Tiling blocks(
      {.size = merged.lengths},
      BlockSizes(merged.lengths, kLast, cpu::kMaxOutputLines,
                 cpu::kMaxOutputColumns));
  // A task is several blocks, unless each is already large.
  const int64_t each =
      kernels::DivideRoundingUp(8192, kernels::Volume(blocks.part()));
  workers.ForEach(
      kernels::DivideRoundingUp(blocks.count(), each),
      [&](int64_t task, auto& all) {
        cpu::IgemmScratch& scratch = all.igemm;
        for (int64_t i = task * each;
             i < std::min((task + 1) * each, blocks.count()); ++i) {
          const Block block(kernels, type, blocks[i], kLast, scratch);
          cpu::EpilogueArgs values = {
              block.Pack(pass.a, merged.a_strides, scratch.sums.data()),
              block.lines(), block.columns()};
          if (epilogue.residual != nullptr) {
            values.residual = block.Pack(epilogue.residual, merged.b_strides,
                                         scratch.b.data());
          }
          kernels.apply_epilogue(epilogue, values);
          cpu::WriteOutput(kernels, values.sums, block.In(merged.out_strides),
                           {type, static_cast<std::byte*>(pass.out),
                            Blend(pass.alpha, pass.beta, pass.out)},
                           scratch.output);
        }
      });
}

// A task takes 32 channels, one in each column, and all the other places as its
// lines. It sums a block of lines as a tree, and adds the blocks in order. Five
// lines give (l0 + l3 + l2) + (l1 + l4). So the bits depend on the size of a
// block, but not on the threads or on the width of a vector.
void RunOnCpu(const cpu::KernelSet& kernels, const ChannelSum& pass,
              Workers& workers) {
  constexpr size_t kChannels = 1;
  constexpr int64_t kTaskChannels = 32;
  const DataType type = pass.type;
  const cpu::Movers& movers = kernels.movers_for(type);
  const PerAxis sizes =
      BlockSizes(pass.lengths, kChannels, cpu::kMaxBlockK, kTaskChannels);
  const cpu::Output output = {type, static_cast<std::byte*>(pass.out),
                              Blend(pass.alpha, pass.beta, pass.out)};
  const int64_t channels = pass.lengths[kChannels];
  workers.ForEach(
      kernels::DivideRoundingUp(channels, kTaskChannels),
      [&](int64_t task, auto& all) {
        cpu::IgemmScratch& scratch = all.igemm;
        cpu::Box share = {.size = pass.lengths};
        share.begin[kChannels] = task * kTaskChannels;
        share.size[kChannels] =
            std::min(kTaskChannels, channels - task * kTaskChannels);
        const cpu::Panels totals = {scratch.sums.data(), kTaskChannels, 0};
        std::fill_n(totals.words, kTaskChannels, cpu::Word());
        const cpu::Tiling blocks(share, sizes);
        for (int64_t i = 0; i < blocks.count(); ++i) {
          const Block block(kernels, type, blocks[i], kChannels, scratch);
          const cpu::Panels values =
              block.Pack(pass.in, pass.strides, scratch.b.data());
          // Folds the second half of the lines onto the first, until one is
          // left.
          for (int64_t lines = block.lines(); lines > 1; lines -= lines / 2) {
            movers.add(values.words + (lines - lines / 2) * values.width,
                       lines / 2 * values.width, values.words);
          }
          movers.add(values.words, block.columns(), totals.words);
        }
        cpu::WriteOutput(kernels, totals,
                         {&share.begin[kChannels], 1, share.size[kChannels], 1},
                         output, scratch.output);
      });
}

}  // namespace kiln::internal
