#include "bench/problems/memory_limit.h"

#include <unistd.h>

#include <algorithm>
#include <cstddef>
#include <fstream>
#include <string>
#include <variant>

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

absl::Status CheckAvailable(double needed) {
  const double available = AvailableBytes();
  if (needed <= available) return absl::OkStatus();
  return absl::ResourceExhaustedError(absl::StrFormat(
      "the problem needs %.1f GiB of memory, but %.1f GiB is available",
      needed * 0x1p-30, available * 0x1p-30));
}

}  // namespace

absl::Status CheckFitsInMemory(const Plan& plan) {
  const Problem& problem = plan.problem();
  // Each is below 2^62, so the sum fits.
  return CheckAvailable(
      static_cast<double>(problem.x().bytes() + problem.w().bytes() +
                          problem.y().bytes() + plan.workspace_size()));
}

absl::Status CheckFitsInMemory(const reference::OperationSpec& spec) {
  constexpr double kBytesPerElement = 40;
  double needed = 0;
  for (const auto* tensors : {&spec.inputs, &spec.outputs}) {
    for (const auto& [name, tensor] : *tensors) {
      const Dims* const strides = std::get_if<Dims>(&tensor.layout);
      double elements = 1;
      for (size_t i = 0; i < tensor.lengths.size(); ++i) {
        const auto length = static_cast<double>(tensor.lengths[i]);
        elements *= length;
        // Gaps are filled too.
        if (strides != nullptr) {
          needed += 4 * (length - 1) * static_cast<double>((*strides)[i]);
        }
      }
      needed += kBytesPerElement * elements;
    }
  }
  return CheckAvailable(needed);
}

}  // namespace kiln::bench
