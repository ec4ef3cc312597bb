#include "bench/problems/memory_limit.h"

#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <string>

#include "absl/status/status.h"
#include "absl/strings/str_format.h"
#include "kiln/plan.h"
#include "kiln/problem.h"

namespace kiln::bench {
namespace {

double AvailableBytes() {
  double bytes = static_cast<double>(sysconf(_SC_PHYS_PAGES)) *
                 static_cast<double>(sysconf(_SC_PAGESIZE));
  std::ifstream meminfo("/proc/meminfo");
  double value = 0;
  for (std::string word; meminfo >> word;) {
    if (word == "MemAvailable:" && meminfo >> value) bytes = value * 1024;
  }
  for (const char* path : {"/sys/fs/cgroup/memory.max",
                           "/sys/fs/cgroup/memory/memory.limit_in_bytes"}) {
    if (std::ifstream(path) >> value) bytes = std::min(bytes, value);
  }
  return bytes;
}

}  // namespace

absl::Status CheckFitsInMemory(const Plan& plan) {
  const Problem& problem = plan.problem();
  // Each is below 2^62, so the sum fits.
  const auto needed =
      static_cast<double>(problem.x().bytes() + problem.w().bytes() +
                          problem.y().bytes() + plan.workspace_size());
  const double available = AvailableBytes();
  if (needed <= available) return absl::OkStatus();
  return absl::ResourceExhaustedError(absl::StrFormat(
      "the problem needs %.1f GiB of memory, but %.1f GiB is available",
      needed * 0x1p-30, available * 0x1p-30));
}

}  // namespace kiln::bench
