#include "lib/dispatch/config_text.h"

#include <algorithm>
#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "kiln/internal/choice.h"
#include "lib/dispatch/solver.h"

namespace kiln::internal {

std::string FormatConfig(const Solver& solver, const Config& config) {
  const std::span<const std::string_view> fields = solver.traits().fields;
  std::string text;
  for (size_t i = 0; i < fields.size(); ++i) {
    absl::StrAppend(&text, i > 0 ? "," : "", fields[i], "=", config[i]);
  }
  return text;
}

std::optional<std::string_view> ApplyConfig(const Solver& solver,
                                            std::string_view text,
                                            Config& config) {
  const std::span<const std::string_view> fields = solver.traits().fields;
  for (const std::string_view part :
       absl::StrSplit(text, ',', absl::SkipWhitespace())) {
    const std::pair<std::string_view, std::string_view> setting =
        absl::StrSplit(part, absl::MaxSplits('=', 1));
    const auto field =
        std::ranges::find(fields, absl::StripAsciiWhitespace(setting.first));
    if (field == fields.end() ||
        !absl::SimpleAtoi(setting.second, &config[field - fields.begin()])) {
      return part;
    }
  }
  return std::nullopt;
}

}  // namespace kiln::internal
