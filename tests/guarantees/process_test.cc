// Kiln as a guest in a process that forks, takes signals, is short of memory,
// threads or cores, and shares a context among its callers.

#include <pthread.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/types.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>
#include <chrono>
#include <csignal>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <fstream>
#include <limits>
#include <memory>
#include <stop_token>
#include <string>
#include <thread>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "bench/reference/operands.h"
#include "gtest/gtest.h"
#include "kernels/cpu/scratch.h"
#include "kiln/extensions.h"
#include "kiln/kiln.h"
#include "lib/cpu/own_pool.h"
#include "lib/cpu/workers.h"
#include "lib/dispatch/plan_cache.h"
#include "miopen/miopen.h"
#include "tests/lib/miopen/client.h"
#include "tests/support/machines.h"

namespace {

// Tests change these only in a child process.

// If not 0, the affinity mask seems to have this many CPUs.
int pretended_cpus = 0;
// A thread fails to start if this many are running, besides the first.
int thread_limit = std::numeric_limits<int>::max();

std::atomic<int> threads_started = 0;
std::atomic<int> threads_running = 0;

}  // namespace

// The linker's --wrap fixes these names.
// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming)
extern "C" {
decltype(sched_getaffinity) __real_sched_getaffinity;
decltype(pthread_create) __real_pthread_create;
decltype(pthread_join) __real_pthread_join;

int __wrap_sched_getaffinity(pid_t pid, size_t bytes, cpu_set_t* mask) {
  if (pretended_cpus == 0) return __real_sched_getaffinity(pid, bytes, mask);
  CPU_ZERO_S(bytes, mask);
  for (int cpu = 0; cpu < pretended_cpus; ++cpu) CPU_SET_S(cpu, bytes, mask);
  return 0;
}

int __wrap_pthread_create(pthread_t* thread, const pthread_attr_t* attributes,
                          void* (*start)(void*), void* argument) {
  if (threads_running >= thread_limit) return EAGAIN;
  const int error = __real_pthread_create(thread, attributes, start, argument);
  if (error != 0) return error;
  ++threads_started;
  ++threads_running;
  return 0;
}

int __wrap_pthread_join(pthread_t thread, void** result) {
  --threads_running;
  return __real_pthread_join(thread, result);
}
}
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)

namespace kiln::test {
namespace {

using internal::Workers;
using reference::Operands;

// Forks, and expects that `work` neither fails, crashes nor hangs in the child.
void InChild(absl::FunctionRef<void()> work) {
  std::fflush(nullptr);
  const pid_t child = fork();
  ASSERT_GE(child, 0);
  if (child == 0) {
    alarm(30);
    threads_started = 0;
    threads_running = 0;
    work();
    std::fflush(nullptr);
    _exit(testing::Test::HasFailure() ? 1 : 0);
  }
  int status = 0;
  ASSERT_EQ(waitpid(child, &status, 0), child);
  EXPECT_FALSE(WIFSIGNALED(status)) << "signal " << WTERMSIG(status);
  EXPECT_EQ(status, 0);
}

void WaitUntil(absl::FunctionRef<bool()> done) {
  while (!done()) std::this_thread::sleep_for(std::chrono::microseconds(100));
}

Convolution Layer() {
  return {.batch = 2,
          .in_channels = 24,
          .out_channels = 40,
          .input = {20, 20},
          .filter = {3}};
}

// The split makes a run hand out tasks twice.
Plan SplitPlan() {
  return Plan::Create(Layer(), Target::Cpu(), {.config = "split=2"}).value();
}

Owned<miopenHandle> MakeHandleWith(int threads) {
  miopenHandle_t handle = nullptr;
  EXPECT_EQ(kilnCreateWithThreadCount(&handle, threads), miopenStatusSuccess);
  return {handle, miopenDestroy};
}

int ThreadsOf(const Owned<miopenHandle>& handle) {
  int threads = 0;
  EXPECT_EQ(kilnGetThreadCount(handle.get(), &threads), miopenStatusSuccess);
  return threads;
}

// Holds the first run that uses it until it is opened, and notes who ran.
class GatedPool final : public ThreadPool {
 public:
  int Size() const override { return 4; }
  void Run(int count, absl::FunctionRef<void(int)> job) override {
    callers.push_back(std::this_thread::get_id());
    was_entered = true;
    WaitUntil([&] { return is_open.load(); });
    for (int i = 0; i < count; ++i) job(i);
  }

  std::atomic<bool> was_entered = false;
  std::atomic<bool> is_open = false;
  std::vector<std::thread::id> callers;
};

class ProcessTest : public testing::Test {
 protected:
  // Runs a convolution, and then an operation on its output.
  std::string BitsFrom(const Owned<miopenHandle>& handle) const {
    const Client& c = client_;
    const float one = 1;
    const float zero = 0;
    c.operands.PoisonOutputAndWorkspace();
    EXPECT_EQ(Convolve(handle.get(), c, 0), miopenStatusSuccess);
    EXPECT_EQ(miopenActivationForward(handle.get(), tanh_.get(), &one, c.y_desc,
                                      c.y, &zero, c.y_desc, c.y),
              miopenStatusSuccess);
    return OutputBytes(c.operands);
  }

  void ExpectSameBits(const Owned<miopenHandle>& handle) const {
    EXPECT_TRUE(BitsFrom(handle) == expected_);
  }

  const Client client_{Layer()};
  const Owned<miopenActivationDescriptor> tanh_ =
      MakeActivation({.activation = Activation::kTanh, .a = 1, .b = 1});
  const std::string expected_ = BitsFrom(MakeHandleWith(1));
};

using ForkTest = ProcessTest;

TEST_F(ForkTest, AnInheritedHandleRunsOnTheCallerAlone) {
  auto handle = MakeHandleWith(4);
  ExpectSameBits(handle);
  InChild([&] {
    EXPECT_EQ(ThreadsOf(handle), 1);
    ExpectSameBits(handle);
    EXPECT_EQ(threads_started, 0);
    handle.reset();
  });
  EXPECT_EQ(ThreadsOf(handle), 4);
  ExpectSameBits(handle);
}

TEST_F(ForkTest, AChildAndItsChildCanSetTheThreadCount) {
  auto handle = MakeHandleWith(4);
  const auto set_threads = [&](int threads) {
    ASSERT_SUCCESS(kilnSetThreadCount(handle.get(), threads));
    EXPECT_EQ(ThreadsOf(handle), threads);
    EXPECT_EQ(threads_running, threads - 1);
    ExpectSameBits(handle);
  };
  InChild([&] {
    set_threads(4);
    InChild([&] { set_threads(3); });
    set_threads(2);
    handle.reset();
    EXPECT_EQ(threads_running, 0);
  });
}

// The new threads get the ids that the parent's had.
TEST_F(ForkTest, AChildCanDestroyTheOldHandleAfterMakingANewOne) {
  auto inherited = MakeHandleWith(4);
  InChild([&] {
    const auto own = MakeHandleWith(4);
    inherited.reset();
    EXPECT_EQ(threads_running, 3);
    ExpectSameBits(own);
  });
}

TEST_F(ForkTest, AHandleWorksWhateverOtherThreadsWereDoingWithIt) {
  auto handle = MakeHandleWith(3);
  const Client other(Layer());
  std::atomic<int> runs = 0;
  const std::jthread running([&](const std::stop_token& stop) {
    for (; !stop.stop_requested(); ++runs) Convolve(handle.get(), other, 0);
  });
  // Each size of workspace takes another entry of the plan cache.
  const Workspace workspace = WorkspaceOf(4096);
  const Client tiny(
      {.in_channels = 1, .out_channels = 1, .input = {3, 3}, .filter = {3}});
  const std::jthread planning([&](const std::stop_token& stop) {
    for (size_t i = 0; !stop.stop_requested(); ++i) {
      Convolve(handle.get(), tiny, 0, {workspace.data, i % workspace.size});
    }
  });
  for (int i = 0; i < 4; ++i) {
    const int before = runs;
    WaitUntil([&] { return runs > before; });
    InChild([&] {
      // Two threads race to be the first caller.
      {
        const std::jthread rival([&] { Convolve(handle.get(), other, 0); });
        if (i % 2 == 0) ExpectSameBits(handle);
      }
      ASSERT_SUCCESS(kilnSetThreadCount(handle.get(), 2));
      ExpectSameBits(handle);
      handle.reset();
    });
  }
}

TEST_F(ForkTest, AContextWorksAlthoughItsTurnWasTakenAndItsPoolIsGone) {
  const Plan plan = SplitPlan();
  const Operands operands = Operands::Create(plan).value();
  const auto bits_from = [&](CpuContext& context, const Buffers& buffers) {
    operands.PoisonOutputAndWorkspace();
    EXPECT_EQ(context.Run(plan, buffers, operands.workspace()),
              absl::OkStatus());
    return OutputBytes(operands);
  };
  CpuContext alone = CpuContext::Create(1).value();
  const std::string expected = bits_from(alone, operands.buffers());

  GatedPool pool;
  CpuContext context = CpuContext::Create(pool).value();
  const std::jthread holder(
      [&] { EXPECT_TRUE(bits_from(context, operands.buffers()) == expected); });
  WaitUntil([&] { return pool.was_entered.load(); });
  InChild([&] {
    EXPECT_TRUE(bits_from(context, operands.buffers()) == expected);
    std::vector<char> buffer(CpuContext::PreparedWeightsSize(plan).value());
    const PreparedWeights prepared =
        context
            .PrepareWeights(plan, operands.bytes(reference::kW).data(),
                            buffer.data(), buffer.size())
            .value();
    EXPECT_TRUE(bits_from(context, operands.BuffersWith(prepared)) == expected);
  });
  pool.is_open = true;
}

TEST_F(ForkTest, ThePlanCacheStartsAfreshOnlyIfItWasLocked) {
  using Cache = internal::PlanCache<int>;
  const std::array<uint64_t, 1> problem = {7};
  const Cache::Key key = {problem, 0};
  Cache cache;
  cache.Insert(key, 1);
  InChild([&] { EXPECT_NE(cache.Find(key).plans, nullptr); });

  std::atomic<bool> is_locked = false;
  const std::jthread holder([&](const std::stop_token& stop) {
    const Cache::Found found = cache.Find(key);
    is_locked = true;
    WaitUntil([&] { return stop.stop_requested(); });
  });
  WaitUntil([&] { return is_locked.load(); });
  InChild([&] {
    EXPECT_EQ(cache.Find(key).plans, nullptr);
    cache.Insert(key, 2);
    EXPECT_NE(cache.Find(key).plans, nullptr);
  });
  // The lock also passes through a child that never uses it.
  InChild([&] { InChild([&] { std::destroy_at(&cache); }); });
}

using SignalTest = ProcessTest;

sigset_t BlockedSignals() {
  sigset_t blocked;
  pthread_sigmask(SIG_BLOCK, nullptr, &blocked);
  return blocked;
}

// The server blocks its signals only after it has made the handle.
TEST_F(SignalTest, AServerGetsItsSignalsWithSigwait) {
  InChild([&] {
    const auto handle = MakeHandleWith(4);
    ExpectSameBits(handle);
    for (const int signal : {SIGTERM, SIGINT, SIGHUP, SIGUSR1, SIGRTMIN}) {
      sigset_t wanted;
      sigemptyset(&wanted);
      sigaddset(&wanted, signal);
      pthread_sigmask(SIG_BLOCK, &wanted, nullptr);
      kill(getpid(), signal);
      ExpectSameBits(handle);
      int received = 0;
      EXPECT_EQ(sigwait(&wanted, &received), 0);
      EXPECT_EQ(received, signal);
    }
  });
}

TEST_F(SignalTest, HelpersBlockAllButFaultsAndTheCallerKeepsItsMask) {
  InChild([] {
    sigset_t own;
    sigemptyset(&own);
    sigaddset(&own, SIGUSR2);
    pthread_sigmask(SIG_SETMASK, &own, nullptr);

    internal::OwnPool pool(2);
    ASSERT_EQ(pool.Start(), absl::OkStatus());
    thread_limit = 0;
    EXPECT_FALSE(CpuContext::Create(2).ok());
    std::array<sigset_t, 2> blocked;
    std::atomic<int> begun = 0;
    pool.Run(2, [&](int index) {
      blocked[index] = BlockedSignals();
      ++begun;
      WaitUntil([&] { return begun == 2; });
    });

    constexpr std::array kLeftAlone = {SIGBUS, SIGFPE,  SIGILL,  SIGSEGV,
                                       SIGSYS, SIGTRAP, SIGKILL, SIGSTOP};
    for (int signal = 1; signal <= SIGRTMAX; ++signal) {
      // The C library keeps these for itself.
      if (signal > SIGSYS && signal < SIGRTMIN) continue;
      EXPECT_EQ(sigismember(&blocked[0], signal) == 1, signal == SIGUSR2)
          << signal;
      EXPECT_EQ(sigismember(&blocked[1], signal) == 0,
                std::ranges::count(kLeftAlone, signal) == 1)
          << signal;
    }
  });
}

using ShortageTest = ProcessTest;

constexpr size_t kMiB = size_t{1} << 20;

// Lets the process map this much more, as `ulimit -v` or `ulimit -d` would.
void LeaveRoom(int resource, size_t bytes) {
  std::array<size_t, 6> pages = {};
  std::ifstream statm("/proc/self/statm");
  for (size_t& field : pages) statm >> field;
  const size_t used = pages[resource == RLIMIT_AS ? 0 : 5] * getpagesize();
  const rlimit limit = {used + bytes, used + bytes};
  ASSERT_EQ(setrlimit(resource, &limit), 0);
}

TEST_F(ShortageTest, ThreadsStartAtCreationAndOnlyAsManyAsAskedFor) {
  InChild([&] {
    pretended_cpus = 8;
    const auto one = MakeHandleWith(1);
    EXPECT_EQ(threads_started, 0);
    const auto three = MakeHandleWith(3);
    EXPECT_EQ(threads_started, 2);
    const auto all = MakeHandle();
    EXPECT_EQ(ThreadsOf(all), 8);
    EXPECT_EQ(threads_started, 2 + 7);
    ExpectSameBits(all);
    EXPECT_EQ(threads_started, 2 + 7);
  });
}

TEST_F(ShortageTest, TheDefaultLeavesTheProgramHalfOfItsMemory) {
  for (const int resource : {RLIMIT_AS, RLIMIT_DATA}) {
    for (const size_t room : {60 * kMiB, 400 * kMiB, 1900 * kMiB}) {
      SCOPED_TRACE(absl::StrCat(room / kMiB, " MiB of resource ", resource));
      InChild([&] {
        pretended_cpus = 64;
        LeaveRoom(resource, room);
        const auto handle = MakeHandle();
        ASSERT_NE(handle, nullptr);
        EXPECT_LT(ThreadsOf(handle), 64);
        EXPECT_EQ(ThreadsOf(handle) > 1, room > 60 * kMiB);
        ExpectSameBits(handle);
        EXPECT_NE(mmap(nullptr, room / 2 - 4 * kMiB, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0),
                  MAP_FAILED);
      });
    }
  }
}

TEST_F(ShortageTest, TheDefaultLeavesTheProgramHalfOfItsThreads) {
  for (const int limit : {0, 1, 11}) {
    InChild([&] {
      pretended_cpus = 64;
      thread_limit = limit;
      const auto handle = MakeHandle();
      ASSERT_NE(handle, nullptr);
      EXPECT_EQ(ThreadsOf(handle), limit == 11 ? 6 : 1);
      EXPECT_EQ(threads_running, ThreadsOf(handle) - 1);
      ExpectSameBits(handle);
    });
  }
}

TEST_F(ShortageTest, AGivenCountIsMetOrRefused) {
  InChild([&] {
    const auto handle = MakeHandleWith(2);
    LeaveRoom(RLIMIT_AS, 400 * kMiB);
    miopenHandle_t refused = nullptr;
    EXPECT_TRUE(Refused(kilnCreateWithThreadCount(&refused, 64),
                        miopenStatusAllocFailed, "scratch of 64 threads"));
    thread_limit = 3;
    EXPECT_TRUE(Refused(kilnSetThreadCount(handle.get(), 5),
                        miopenStatusAllocFailed, "only 2 of 4 threads"));
    EXPECT_EQ(ThreadsOf(handle), 2);
    ExpectSameBits(handle);
  });
}

// The rates are in //bench:threads.
TEST(CoresTest, OnlyALongRunGetsMoreThreadsThanTheMaskHasCpus) {
  InChild([] {
    pretended_cpus = 2;
    const auto workers = Workers::Create(16, nullptr).value();
    EXPECT_EQ(Workers::Turn(*workers, 20'000).threads(), 2);
    EXPECT_EQ(Workers::Turn(*workers, 20'000'000).threads(), 16);
  });
}

TEST(CoresTest, ShortRunsLoseTheThreadsThatGetNoCore) {
  InChild([] {
    cpu_set_t one_cpu;
    CPU_ZERO(&one_cpu);
    CPU_SET(sched_getcpu(), &one_cpu);
    ASSERT_EQ(sched_setaffinity(0, sizeof(one_cpu), &one_cpu), 0);
    pretended_cpus = 16;
    const auto workers = Workers::Create(16, nullptr).value();
    EXPECT_EQ(Workers::Turn(*workers, 20'000).threads(), 16);
    // If the threads stay, the child's alarm fails the test.
    while (true) {
      const Workers::Turn turn(*workers, 20'000);
      if (turn.threads() == 2) break;
      turn.ForEach(16, [](int64_t /*task*/, cpu::Scratch& /*scratch*/) {});
    }
  });
}

bool IsAsleep(int64_t thread) {
  std::string status;
  std::getline(std::ifstream(absl::StrCat("/proc/self/task/", thread, "/stat")),
               status);
  return absl::StrContains(status, ") S ");
}

// The first caller comes straight back for a second run, as a loop does.
TEST(TurnsTest, CallersAreServedInTheOrderInWhichTheyCame) {
  const Plan plan = SplitPlan();
  const Operands operands = Operands::Create(plan).value();
  GatedPool pool;
  CpuContext context = CpuContext::Create(pool).value();
  const auto run = [&] {
    EXPECT_EQ(context.Run(plan, operands.buffers(), operands.workspace()),
              absl::OkStatus());
  };
  std::vector<std::jthread> callers;
  callers.emplace_back([&] {
    run();
    run();
  });
  WaitUntil([&] { return pool.was_entered.load(); });
  // There are more than the bits that they sleep on.
  while (callers.size() < 40) {
    std::atomic<int64_t> thread = 0;
    callers.emplace_back([&] {
      thread = syscall(SYS_gettid);
      run();
    });
    WaitUntil([&] { return thread != 0 && IsAsleep(thread); });
  }
  std::vector<std::thread::id> expected;
  expected.reserve(callers.size() + 1);
  for (const std::jthread& caller : callers) {
    expected.push_back(caller.get_id());
  }
  expected.push_back(expected.front());

  pool.is_open = true;
  callers.clear();
  // A run uses the pool twice, with no other caller in between.
  const auto repeats = std::ranges::unique(pool.callers);
  EXPECT_EQ(repeats.size(), expected.size());
  pool.callers.erase(repeats.begin(), repeats.end());
  EXPECT_EQ(pool.callers, expected);
}

}  // namespace
}  // namespace kiln::test
