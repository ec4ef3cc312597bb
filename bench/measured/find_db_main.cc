// Usage: find_db FILE [FLAGS]
//
// Prints Kiln's modelled time over MIOpen's measured time for the problems of a
// find-db, by class and worst first. FILE may be "-". FLAGS are the driver's.
// The GPU is that of --target, or else the one that FILE is named for.

#include <algorithm>
#include <cstdint>
#include <iostream>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "bench/measured/comparison.h"
#include "bench/measured/find_db.h"
#include "bench/measured/report.h"
#include "bench/problems/command.h"
#include "bench/problems/flags.h"
#include "bench/problems/problem_file.h"
#include "kiln/target.h"
#include "tables/text_file.h"

namespace kiln::bench {
namespace {

constexpr int64_t kListedErrors = 10;

absl::StatusOr<Target> TargetOf(std::vector<std::string> flags) {
  flags.insert(flags.begin(), "conv");
  const absl::StatusOr<Flags> parsed = ParseCommandFlags(flags);
  if (!parsed.ok()) return parsed.status();
  const absl::StatusOr<Settings> settings = ReadSettings(*parsed);
  if (!settings.ok()) return settings.status();
  return settings->target;
}

// Adds the --target that the file's name gives, unless `flags` name a GPU.
absl::StatusOr<Target> ChooseGpu(const std::string& path,
                                 std::vector<std::string>& flags) {
  absl::StatusOr<Target> target = TargetOf(flags);
  if (!target.ok() || target->is_gpu()) return target;
  if (std::ranges::any_of(flags, [](const std::string& flag) {
        return flag.starts_with("--target");
      })) {
    return absl::InvalidArgumentError("the target must be a GPU");
  }
  const absl::StatusOr<std::string> name = TargetOfFindDb(path);
  if (!name.ok()) return name.status();
  flags.insert(flags.end(), {"--target", *name});
  return TargetOf(flags);
}

absl::Status Run(const std::string& path, std::vector<std::string> flags) {
  const absl::StatusOr<std::vector<tables::Line>> lines =
      tables::ReadLines(path);
  if (!lines.ok()) return lines.status();
  const absl::StatusOr<Target> target = ChooseGpu(path, flags);
  if (!target.ok()) return target.status();

  std::vector<Comparison> comparisons;
  int64_t left_out = 0;
  for (const tables::Line& line : *lines) {
    const absl::StatusOr<Measurement> measured = ParseFindDbRecord(line.text);
    absl::StatusOr<Comparison> comparison =
        measured.ok() ? Compare(*measured, flags) : measured.status();
    if (comparison.ok()) {
      comparisons.push_back(*std::move(comparison));
    } else if (++left_out <= kListedErrors) {
      std::cerr << path << ":" << line.number << ": "
                << comparison.status().message() << "\n";
    }
  }
  if (comparisons.empty()) {
    return absl::InvalidArgumentError(
        absl::StrCat(path, " has no find-db record that Kiln can plan"));
  }
  std::cout << target->architecture() << " with " << target->compute_units()
            << " CUs. " << left_out << " of " << lines->size()
            << " records could not be compared.\n"
            << Report(comparisons);
  return absl::OkStatus();
}

}  // namespace
}  // namespace kiln::bench

int main(int argc, char** argv) {
  if (argc < 2 || (argv[1][0] == '-' && argv[1][1] != '\0')) {
    std::cerr << "usage: find_db FILE [the driver's flags]\n";
    return 2;
  }
  kiln::bench::ReturnToUsersDirectory();
  const absl::Status status =
      kiln::bench::Run(argv[1], {argv + 2, argv + argc});
  if (!status.ok()) std::cerr << "error: " << status.message() << "\n";
  return status.ok() ? 0 : 1;
}
