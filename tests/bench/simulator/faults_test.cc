// Plants each kind of fault in a small kernel, beside its harmless twin.

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "bench/simulator/device.h"
#include "bench/simulator/findings.h"
#include "bench/simulator/memory.h"
#include "bench/simulator/simulator.h"
#include "gtest/gtest.h"
#include "kernels/gpu/family.h"
#include "kernels/gpu/indexing.h"
#include "kernels/gpu/registers.h"
#include "kiln/kiln.h"

namespace kiln::simulator {
namespace {

using enum FaultKind;
using gpu::Barrier;
using gpu::Chunk;
using gpu::Thread;
using gpu::WorkgroupX;

constexpr gpu::Family kFamily = gpu::Family::kRdna3;
constexpr int kThreads = 64;  // Two waves.
constexpr uint32_t kBytes = 4 * kThreads;
constexpr std::optional<FaultKind> kNone;

using Buffer = gpu::Buffer<kFamily>;

struct Memory {
  Buffer input() const { return {input_address, kBytes}; }
  Buffer output() const { return {output_address, kBytes}; }
  Buffer workspace() const { return {workspace_address, kBytes}; }

  uint64_t input_address;
  uint64_t strided_address;  // Every other word is a gap.
  uint64_t output_address;
  uint64_t workspace_address;
};

template <int kSize>
struct Shared {
  static constexpr int kLdsBytes = kSize;
};

gpu::Lds Lds() { return gpu::Lds::Declare<Shared<32 * kBytes>>(); }

// A machine with a tensor of each kind.
class Bench {
 public:
  Bench() {
    const auto map = [&](int i, Region::Use use,
                         const Tensor* tensor) -> Region& {
      return simulator_.Map(
          {"memory",
           std::as_writable_bytes(std::span(words_[i]))
               .first(tensor != nullptr ? tensor->bytes() : kBytes),
           use, tensor});
    };
    output_ = &map(2, Region::Use::kOutput, &problem_.y());
    memory_ = {map(0, Region::Use::kInput, &problem_.y()).address(),
               map(1, Region::Use::kInput, &problem_.x()).address(),
               output_->address(),
               map(3, Region::Use::kWorkspace, nullptr).address()};
  }

  // `Kernel` is a lambda with no captures.
  template <typename Kernel>
  std::optional<FaultKind> Run(Kernel /*kernel*/, Grid grid = {1, 1, 1},
                               unsigned threads = kThreads,
                               size_t bytes = sizeof(Memory)) {
    const Program program = {"planted", kThreads, sizeof(Memory),
                             [](const void* memory) {
                               Kernel()(*static_cast<const Memory*>(memory));
                             }};
    simulator_.Launch(kFamily, program, grid, threads,
                      std::as_bytes(std::span(&memory_, 1)).first(bytes));
    return KindOf(simulator_.fault());
  }

  std::optional<FaultKind> CheckOutput() const {
    return KindOf(output_->CheckAllWritten());
  }
  const Counters& counters() const { return simulator_.counters(); }
  uint32_t output(int i) const { return words_[2][i]; }

 private:
  static std::optional<FaultKind> KindOf(const std::optional<Fault>& fault) {
    return fault.has_value() ? std::optional(fault->kind) : std::nullopt;
  }

  const Problem problem_ = Problem::Create({.in_channels = 1,
                                            .out_channels = 1,
                                            .input = {kThreads},
                                            .filter = {1},
                                            .x_layout = Dims{1, 1, 2}})
                               .value();
  std::vector<std::vector<uint32_t>> words_{4,
                                            std::vector<uint32_t>(kBytes, 7)};
  Simulator simulator_{{.counts_conflicts = true}};
  Region* output_;
  Memory memory_;
};

template <typename T, uint32_t kOffset>
constexpr auto kLoad =
    [](const Memory& m) { (void)m.input().Load<T>(kOffset); };

TEST(FaultsTest, AnAccessOutsideItsDescriptor) {
  EXPECT_EQ(Bench().Run(kLoad<uint32_t, kBytes - 4>), kNone);
  EXPECT_EQ(Bench().Run(kLoad<uint32_t, kBytes>), kStrayAccess);
  EXPECT_EQ(Bench().Run(kLoad<uint8_t, kBytes>), kStrayAccess);
  EXPECT_EQ(Bench().Run(kLoad<uint32_t, -4U>), kStrayAccess);
  EXPECT_EQ(
      Bench().Run([](const Memory& m) { m.workspace().Store(kBytes, 0U); }),
      kStrayAccess);
}

TEST(FaultsTest, AMaskedLaneIsToldFromAStrayOne) {
  Bench bench;
  EXPECT_EQ(bench.Run([](const Memory& m) {
    m.output().Store(Thread() == 0 ? 0 : gpu::kMasked,
                     m.input().Load<uint32_t>(gpu::kMasked));
  }),
            kNone);
  EXPECT_EQ(bench.output(0), 0);
  EXPECT_EQ(bench.output(1), 7);
  EXPECT_EQ(Bench().Run(kLoad<uint32_t, gpu::kMasked + 4>), kStrayAccess);
}

TEST(FaultsTest, AVectorAcrossTheEnd) {
  EXPECT_EQ(Bench().Run(kLoad<Chunk, kBytes - 16>), kNone);
  EXPECT_EQ(Bench().Run(kLoad<Chunk, kBytes - 12>), kStraddle);
}

TEST(FaultsTest, ADescriptorBeyondItsTensorByOneByte) {
  EXPECT_EQ(
      Bench().Run([](const Memory& m) { Buffer(m.input_address, kBytes + 1); }),
      kDescriptor);
  EXPECT_EQ(
      Bench().Run([](const Memory& m) { Buffer(m.input_address - 1, 4); }),
      kDescriptor);
}

TEST(FaultsTest, AReadOfAGap) {
  EXPECT_EQ(Bench().Run([](const Memory& m) {
    (void)Buffer(m.strided_address, kBytes).Load<uint32_t>(8);
  }),
            kNone);
  EXPECT_EQ(Bench().Run([](const Memory& m) {
    (void)Buffer(m.strided_address, kBytes).Load<Chunk>(8);
  }),
            kGap);
}

TEST(FaultsTest, ATensorUsedTheWrongWay) {
  EXPECT_EQ(Bench().Run([](const Memory& m) { m.input().Store(0, 0U); }),
            kWrongWay);
  EXPECT_EQ(
      Bench().Run([](const Memory& m) { (void)m.output().Load<uint32_t>(0); }),
      kWrongWay);
}

TEST(FaultsTest, AReadOfUnwrittenWorkspace) {
  Bench bench;
  EXPECT_EQ(bench.Run([](const Memory& m) { m.workspace().Store(0, 0U); }),
            kNone);
  EXPECT_EQ(
      bench.Run([](const Memory& m) { (void)m.workspace().Load<uint32_t>(0); }),
      kNone);
  EXPECT_EQ(
      bench.Run([](const Memory& m) { (void)m.workspace().Load<Chunk>(0); }),
      kUnwrittenRead);
}

TEST(FaultsTest, AnOutputLeftUnwritten) {
  Bench bench;
  bench.Run([](const Memory& m) {
    if (Thread() != 40) m.output().Store(4 * Thread(), 0U);
  });
  EXPECT_EQ(bench.CheckOutput(), kUnwrittenOutput);
  bench.Run([](const Memory& m) { m.output().Store(4 * 40, 0U); });
  EXPECT_EQ(bench.CheckOutput(), kNone);
}

TEST(FaultsTest, TwoWorkgroupsAtOneAddress) {
  constexpr Grid kTwo = {2, 1, 1};
  const auto write_output = [](const Memory& m) { m.output().Store(0, 0U); };
  const auto write_workspace = [](const Memory& m) {
    m.workspace().Store(0, 0U);
  };
  EXPECT_EQ(Bench().Run(
                [](const Memory& m) { m.output().Store(4 * WorkgroupX(), 0U); },
                kTwo),
            kNone);
  EXPECT_EQ(Bench().Run(write_output, kTwo), kTwoWorkgroups);
  EXPECT_EQ(Bench().Run(write_workspace, kTwo), kTwoWorkgroups);
  EXPECT_EQ(Bench().Run(
                [](const Memory& m) {
                  if (WorkgroupX() == 0) m.workspace().Store(0, 0U);
                  (void)m.workspace().Load<uint32_t>(0);
                },
                kTwo),
            kTwoWorkgroups);

  // A later launch may reuse the workspace, but not the output.
  Bench bench;
  bench.Run(write_workspace);
  bench.Run(write_output);
  EXPECT_EQ(bench.Run(write_workspace), kNone);
  EXPECT_EQ(bench.Run(write_output), kTwoWorkgroups);
}

template <int kAddress>
constexpr auto kWriteLds = [](const Memory&) {
  if (Thread() == 0) Lds().Write(kAddress, Chunk{});
};

TEST(FaultsTest, AnAccessOutsideLds) {
  EXPECT_EQ(Bench().Run(kWriteLds<32 * kBytes - 16>), kNone);
  EXPECT_EQ(Bench().Run(kWriteLds<32 * kBytes>), kLdsBounds);
  EXPECT_EQ(Bench().Run(kWriteLds<-16>), kLdsBounds);
  EXPECT_EQ(Bench().Run(kWriteLds<8>), kLdsBounds);
}

TEST(FaultsTest, AReadOfLdsThatOnlyAnEarlierWorkgroupWrote) {
  const auto kernel = [](const Memory&) {
    if (WorkgroupX() == 0) Lds().Write(4 * Thread(), 0U);
    Barrier();
    (void)Lds().Read<uint32_t>(4 * Thread());
  };
  EXPECT_EQ(Bench().Run(kernel), kNone);
  EXPECT_EQ(Bench().Run(kernel, {2, 1, 1}), kUnwrittenLdsRead);
}

// Wave 0 writes, and wave 1 reads and then is overwritten.
template <bool kFirstBarrier, bool kSecondBarrier>
constexpr auto kHandOver = [](const Memory&) {
  if (Thread() == 0) Lds().Write(0, 0U);
  if (kFirstBarrier) Barrier();
  if (Thread() == 32) (void)Lds().Read<uint32_t>(0);
  if (kSecondBarrier) Barrier();
  if (Thread() == 0) Lds().Write(0, 1U);
};

TEST(FaultsTest, TwoWavesInLdsWithNoBarrier) {
  EXPECT_EQ(Bench().Run(kHandOver<true, true>), kNone);
  EXPECT_EQ(Bench().Run(kHandOver<false, true>), kLdsRace);
  EXPECT_EQ(Bench().Run(kHandOver<true, false>), kLdsRace);
  EXPECT_EQ(Bench().Run([](const Memory&) {
    if (Thread() % 32 == 0) Lds().Write(0, 0U);
  }),
            kLdsRace);
  // The write comes second here, after two lanes have read.
  EXPECT_EQ(Bench().Run([](const Memory&) {
    if (Thread() == 0) Lds().Write(0, 0U);
    Barrier();
    if (Thread() % 32 == 0) (void)Lds().Read<uint32_t>(0);
    if (Thread() == 32) Lds().Write(0, 1U);
  }),
            kLdsRace);
}

template <int kActive, int kPeriod>
constexpr auto kMultiply = [](const Memory&) {
  gpu::MatrixSums<kFamily, DataType::kInt8> sums = {};
  const Chunk input = static_cast<uint32_t>(Thread() % kPeriod);
  if (Thread() < kActive) {
    gpu::MatrixMultiplyAdd<kFamily, DataType::kInt8>(input, input, sums);
  }
};

TEST(FaultsTest, ABarrierOrAMultiplyThatSomeSkip) {
  EXPECT_EQ(Bench().Run([](const Memory&) {
    if (Thread() < 32) Barrier();
  }),
            kDivergence);
  EXPECT_EQ(Bench().Run([](const Memory&) { Barrier(Thread() / 32); }),
            kDivergence);
  EXPECT_EQ(Bench().Run(kMultiply<32, 16>), kNone);
  EXPECT_EQ(Bench().Run(kMultiply<31, 16>), kDivergence);
}

TEST(FaultsTest, WmmaInputsThatDifferBetweenHalves) {
  EXPECT_EQ(Bench().Run(kMultiply<32, 32>), kMatrixOperand);
}

TEST(FaultsTest, ALaunchOutsideTheLimits) {
  const auto idle = [](const Memory&) {};
  for (const Grid grid :
       {Grid{0, 1, 1}, {1U << 26, 1, 1}, {1, 65536, 1}, {1, 1, 65536}}) {
    EXPECT_EQ(Bench().Run(idle, grid), kLaunch);
  }
  EXPECT_EQ(Bench().Run(idle, {1, 1, 1}, 32), kLaunch);
  EXPECT_EQ(Bench().Run(idle, {1, 1, 1}, kThreads, 8), kLaunch);
  EXPECT_EQ(
      Bench().Run([](const Memory&) { gpu::Lds::Declare<Shared<65536>>(); }),
      kNone);
  EXPECT_EQ(
      Bench().Run([](const Memory&) { gpu::Lds::Declare<Shared<65540>>(); }),
      kLaunch);
}

TEST(CountersTest, AccessesAndMultiplies) {
  Bench bench;
  bench.Run(kLoad<Chunk, 0>);
  bench.Run(kLoad<Chunk, gpu::kMasked>);
  bench.Run([](const Memory& m) { m.output().Store(4 * Thread(), 0U); });
  bench.Run(kMultiply<64, 16>, {3, 1, 1});
  EXPECT_EQ(bench.counters().loads[16], kThreads);
  EXPECT_EQ(bench.counters().stores[4], kThreads);
  EXPECT_EQ(bench.counters().matrix_instructions, 6);
  EXPECT_EQ(bench.counters().workgroups, 6);
}

template <int kStride>
int64_t Conflicts() {
  Bench bench;
  bench.Run([](const Memory&) { Lds().Write(4 * kStride * Thread(), 0U); });
  return bench.counters().lds_conflict_clocks;
}

TEST(CountersTest, BankConflicts) {
  EXPECT_EQ(Conflicts<1>(), 0);
  EXPECT_EQ(Conflicts<2>(), 2);  // One in each wave.
  EXPECT_EQ(Conflicts<31>(), 0);
  EXPECT_EQ(Conflicts<32>(), 62);
}

}  // namespace
}  // namespace kiln::simulator
