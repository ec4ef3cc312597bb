#include "lib/dispatch/config_text.h"

#include <algorithm>
#include <cstddef>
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

ParsedConfig::ParsedConfig(const Solver& solver, std::string_view text) {
  const std::span<const std::string_view> fields = solver.traits().fields;
  for (size_t i = 0; i < fields.size(); ++i) unnamed_[i] = true;
  for (const std::string_view part :
       absl::StrSplit(text, ',', absl::SkipWhitespace())) {
    const std::pair<std::string_view, std::string_view> setting =
        absl::StrSplit(part, absl::MaxSplits('=', 1));
    const size_t field =
        std::ranges::find(fields, absl::StripAsciiWhitespace(setting.first)) -
        fields.begin();
    if (field == fields.size() ||
        !absl::SimpleAtoi(setting.second, &values_[field])) {
      unread_ = part;
      return;
    }
    unnamed_[field] = false;
  }
  // The shift drops the added fields.
  if ((unnamed_ << (kMaxFields - solver.traits().first_added_field)).none()) {
    unnamed_.reset();
  }
}

Config ParsedConfig::Over(const Config& others) const {
  Config config = values_;
  for (size_t i = 0; i < kMaxFields; ++i) {
    if (unnamed_[i]) config[i] = others[i];
  }
  return config;
}

}  // namespace kiln::internal
