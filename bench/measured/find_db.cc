#include "bench/measured/find_db.h"

#include <cmath>
#include <cstddef>
#include <cstdint>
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
#include "absl/strings/strip.h"
#include "bench/problems/key_to_command.h"
#include "kernels/gpu/architecture.h"
#include "kernels/gpu/family.h"
#include "tables/file_name.h"
#include "tables/text_file.h"

namespace kiln::bench {

absl::StatusOr<Measurement> ParseFindDbRecord(std::string_view line) {
  const std::pair<std::string_view, std::string_view> record =
      absl::StrSplit(line, absl::MaxSplits('=', 1));
  absl::StatusOr<std::string> command =
      CommandForKey(absl::StripAsciiWhitespace(record.first));
  if (!command.ok()) return command.status();

  Measurement fastest = {*std::move(command), "", 0};
  for (const std::string_view entry :
       absl::StrSplit(record.second, ';', absl::SkipWhitespace())) {
    const std::vector<std::string_view> fields =
        absl::StrSplit(entry, absl::ByAnyChar(":,"));
    const size_t solver = entry.starts_with("miopen") ? 1 : 0;
    double time = 0;
    // The workspace follows the time. Without it, the time may be cut short.
    if (fields.size() < solver + 3 ||
        !absl::SimpleAtod(fields[solver + 1], &time) || !std::isfinite(time) ||
        !absl::StrContains(entry, "Algo")) {
      return absl::InvalidArgumentError(
          absl::StrCat("expected a find-db's solver, time, workspace and "
                       "algorithm, but found ",
                       tables::Quote(entry)));
    }
    if (time > 0 && (fastest.solver.empty() || time < fastest.milliseconds)) {
      fastest.solver = fields[solver];
      fastest.milliseconds = time;
    }
  }
  if (fastest.solver.empty()) {
    return absl::NotFoundError("the record has no measured time");
  }
  return fastest;
}

// The architecture is followed by its CUs in hexadecimal, or else by '_' and
// HIP's count in decimal. On RDNA, HIP counts pairs of CUs.
absl::StatusOr<std::string> TargetOfFindDb(std::string_view path) {
  const absl::StatusOr<std::string_view> name =
      tables::ArchitectureOfFile(path);
  const gpu::Architecture* const architecture =
      name.ok() ? gpu::FindArchitecture(*name) : nullptr;
  if (architecture == nullptr) {
    return absl::InvalidArgumentError(absl::StrCat(
        tables::Quote(path),
        " is not named for a GPU that Kiln knows, so give --target"));
  }
  std::string_view count = path.substr(path.rfind('/') + 1 + name->size());
  count = count.substr(0, count.find('.'));
  int units = 0;
  if (absl::ConsumePrefix(&count, "_") && absl::SimpleAtoi(count, &units)) {
    return absl::StrCat(
        *name, "@",
        int64_t{units} * (gpu::IsCdna(architecture->family) ? 1 : 2));
  }
  if (absl::SimpleHexAtoi(count, &units)) {
    return absl::StrCat(*name, "@", units);
  }
  return std::string(*name);
}

}  // namespace kiln::bench
