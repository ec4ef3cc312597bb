#include "lib/ops/cpu_pointwise.h"

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <span>

#include "kernels/correlation.h"
#include "kernels/cpu/box.h"
#include "kernels/cpu/copy_box.h"
#include "kernels/cpu/kernel_set.h"
#include "kernels/cpu/output.h"
#include "kernels/cpu/scratch.h"
#include "kernels/epilogue.h"
#include "kiln/internal/type_table.h"
#include "lib/core/arguments.h"
#include "lib/cpu/workers.h"
#include "lib/ops/pointwise.h"

namespace kiln::internal {
namespace {

using kernels::DivideRoundingUp;
using kernels::PerAxis;
using kernels::Volume;

// The elements of a block, which stay in L1 from their load to their store.
constexpr int64_t kBlockWords = 2048;
// The least that is worth a task of its own.
constexpr int64_t kTaskWords = 8 * kBlockWords;

// Widens a box of a tensor into dense words, with these pitches.
void Load(const cpu::KernelSet& kernels, DataType type, const void* tensor,
          const PerAxis& strides, const cpu::Box& box, const PerAxis& pitches,
          cpu::Word* words) {
  cpu::CopyLoops loops;
  loops.Add(box.size, strides, pitches);
  cpu::LoadBox(kernels,
               cpu::Elements{type, static_cast<const std::byte*>(tensor)} +
                   cpu::Dot(box.begin, strides),
               loops, words);
}

kernels::Epilogue Blend(float alpha, float beta, const void* out) {
  return {.residual = beta != 0 ? out : nullptr,
          .scale = alpha,
          .residual_scale = beta};
}

// A pass takes about a nanosecond for every four elements.
Workers::Turn TakeTurn(Workers& workers, const PerAxis& lengths) {
  return {workers, Volume(lengths) / 4};
}

// Adds the second half of the lines to the first, until one is left. Five lines
// give (l0 + l3 + l2) + (l1 + l4).
void AddAsATree(const cpu::KernelSet& kernels, int64_t lines, int64_t width,
                cpu::Word* words) {
  const auto add = kernels.movers().add[IndexOf(DataType::kFp32)];
  for (; lines > 1; lines -= lines / 2) {
    add(words + (lines - lines / 2) * width, lines / 2 * width, words);
  }
}

// Sums each channel over all the other places.
//
// A task takes some channels, and a slice of the blocks of places. A block has
// a line for each place. The blocks are added to each other word by word, and
// the lines of their total as a tree, and then the slices likewise. All of that
// follows from the tensor, so the bits do not depend on the threads or on the
// width of a vector.
class ChannelSummer {
 public:
  ChannelSummer(const cpu::KernelSet& kernels, const ChannelSum& pass)
      : kernels_(kernels),
        pass_(pass),
        channels_(pass.lengths[kChannels]),
        order_(cpu::MemoryOrder(WithChannels(pass.strides, -1))),
        width_(TaskChannels(pass)),
        places_({.size = WithChannels(pass.lengths, 1)},
                cpu::FitSizes(WithChannels(pass.lengths, 1),
                              kBlockWords / width_, order_)),
        slices_(std::clamp<int64_t>(
            std::min(kSliceWords / channels_,
                     places_.count() * kBlockWords / kTaskWords),
            1, kMaxSlices)) {}

  void Run(const Workers::Turn& turn) {
    const int64_t parts = DivideRoundingUp(channels_, width_);
    turn.ForEach(parts * slices_, [&](int64_t task, cpu::Scratch& scratch) {
      const int64_t first = task % parts * width_;
      const int64_t count = std::min(width_, channels_ - first);
      const int64_t slice = task / parts;
      cpu::Word* const sums = Sum(first, count, slice, scratch);
      if (slices_ == 1) {
        return Store(first, std::span(sums, count), sums + count);
      }
      std::copy_n(sums, count, &slice_sums_[slice * channels_ + first]);
    });
    if (slices_ == 1) return;
    turn.ForEach(1, [&](int64_t /*task*/, cpu::Scratch& scratch) {
      AddAsATree(kernels_, slices_, channels_, slice_sums_.data());
      Store(0, std::span(slice_sums_).first(channels_), scratch.words.data());
    });
  }

 private:
  static constexpr size_t kChannels = 1;
  // With few channels, slices keep the threads busy. There is no workspace, so
  // their sums are on the stack.
  static constexpr int64_t kSliceWords = 2048;
  static constexpr int64_t kMaxSlices = 64;

  static PerAxis WithChannels(PerAxis values, int64_t of_channels) {
    values[kChannels] = of_channels;
    return values;
  }

  // A channel is summed by itself if it has long ranges of its own. Otherwise
  // neighbouring channels fill the vectors.
  static int64_t TaskChannels(const ChannelSum& pass) {
    return pass.strides[kChannels] >= 32 &&
                   Volume(pass.lengths) / pass.lengths[kChannels] >= 512
               ? 1
               : std::min<int64_t>(pass.lengths[kChannels], 128);
  }

  // Leaves the sums at the start of the scratch.
  cpu::Word* Sum(int64_t first, int64_t count, int64_t slice,
                 cpu::Scratch& scratch) const {
    cpu::Word* const totals = scratch.words.data();
    cpu::Word* const block = totals + kBlockWords;
    const int64_t lines = Volume(places_.part());
    std::fill_n(totals, lines * count, cpu::Word());
    const auto blocks_before = [&](int64_t i) {
      return static_cast<int64_t>(__int128_t{places_.count()} * i / slices_);
    };
    for (int64_t i = blocks_before(slice); i < blocks_before(slice + 1); ++i) {
      cpu::Box box = places_[i];
      box.begin[kChannels] = first;
      box.size[kChannels] = count;
      Load(kernels_, pass_.type, pass_.in, pass_.strides, box,
           cpu::Pitches(box.size, order_), block);
      kernels_.movers().add[IndexOf(DataType::kFp32)](block, Volume(box.size),
                                                      totals);
    }
    AddAsATree(kernels_, lines, count, totals);
    return totals;
  }

  void Store(int64_t first, std::span<cpu::Word> sums, cpu::Word* spare) const {
    cpu::OutputBox box;
    box.c = first;
    box.Add({std::ssize(sums), 1, 1});
    cpu::WriteOutput(kernels_, sums, {&box, 1},
                     {pass_.type, static_cast<std::byte*>(pass_.out),
                      Blend(pass_.alpha, pass_.beta, pass_.out)},
                     spare);
  }

  const cpu::KernelSet& kernels_;
  const ChannelSum& pass_;
  const int64_t channels_;
  const cpu::AxisOrder order_;  // That of memory, but with the channels last.
  const int64_t width_;         // The channels of a task.
  const cpu::Tiling places_;
  const int64_t slices_;
  std::array<cpu::Word, kSliceWords> slice_sums_;
};

}  // namespace

void RunOnCpu(const cpu::KernelSet& kernels, const Pointwise& pass,
              Workers& workers) {
  const Pointwise merged = Merged(pass);
  const kernels::Epilogue epilogue = EpilogueOf(pass.fusion);
  const cpu::Output output = {pass.type, static_cast<std::byte*>(pass.out),
                              Blend(pass.alpha, pass.beta, pass.out)};
  // An input that lies the other way is transposed, which needs some of its own
  // fastest dimension in each block.
  const PerAxis sizes =
      merged.a_strides.back() > 1
          ? cpu::FitSizesAround(merged.lengths, kBlockWords, kernels::kAxes - 2,
                                cpu::kMaxLanes)
          : cpu::FitSizes(merged.lengths, kBlockWords);
  const cpu::Tiling blocks({.size = merged.lengths}, sizes);
  const auto run_block = [&](const cpu::Box& block, cpu::Word* values) {
    const PerAxis pitches = cpu::Pitches(block.size, cpu::kAxisOrder);
    const int64_t count = Volume(block.size);
    cpu::Word* const spare = values + cpu::RoundUp(count, cpu::kCacheLineWords);
    Load(kernels, pass.type, pass.a, merged.a_strides, block, pitches, values);
    if (epilogue.residual != nullptr) {
      Load(kernels, pass.type, epilogue.residual, merged.b_strides, block,
           pitches, spare);
    }
    kernels.movers().apply_epilogue(
        epilogue, epilogue.residual != nullptr ? spare : nullptr, nullptr,
        count, values);
    cpu::OutputBox box;
    box.c = cpu::Dot(block.begin, merged.out_strides);
    box.loops.Add(block.size, merged.out_strides, pitches);
    cpu::WriteOutput(kernels, std::span(values, count), {&box, 1}, output,
                     spare);
  };
  const int64_t each = kTaskWords / Volume(sizes);
  const Workers::Turn turn = TakeTurn(workers, pass.lengths);
  turn.ForEach(DivideRoundingUp(blocks.count(), each),
               [&](int64_t task, cpu::Scratch& scratch) {
                 for (int64_t i = task * each;
                      i < std::min((task + 1) * each, blocks.count()); ++i) {
                   run_block(blocks[i], scratch.words.data());
                 }
               });
}

void RunOnCpu(const cpu::KernelSet& kernels, const ChannelSum& pass,
              Workers& workers) {
  ChannelSummer(kernels, pass).Run(TakeTurn(workers, pass.lengths));
}

}  // namespace kiln::internal
