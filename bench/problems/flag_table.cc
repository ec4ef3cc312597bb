#include "bench/problems/flag_table.h"

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/strip.h"
#include "bench/problems/flags.h"
#include "tables/text_file.h"

namespace kiln::bench {
namespace {

using tables::Quote;
using Number = Flag::Number;
using Text = Flag::Text;
using PerAxis = Flag::PerAxis;

// If `spelling` names the flag, gives the axis that it names, or else 0.
std::optional<size_t> Match(const Flag& flag, std::string_view spelling) {
  size_t axis = std::string_view::npos;
  if (!absl::ConsumePrefix(&spelling, "--")) {
    if (spelling.size() == 2) axis = flag.letters.find(spelling[1]);
  } else if (!std::holds_alternative<PerAxis>(flag.member)) {
    if (spelling == flag.name) axis = 0;
  } else if (absl::ConsumePrefix(&spelling, flag.name) &&
             spelling.size() == 2 && spelling[0] == '_') {
    axis = std::string_view("dhw").find(spelling[1]);
  }
  if (axis == std::string_view::npos) return std::nullopt;
  return axis;
}

absl::Status Set(std::span<const FlagSection> sections,
                 std::string_view spelling,
                 std::optional<std::string_view> value, Flags& flags) {
  for (const FlagSection& section : sections) {
    for (const Flag& flag : section.flags) {
      const std::optional<size_t> axis = Match(flag, spelling);
      if (!axis.has_value()) continue;
      if (!value.has_value()) {
        return absl::InvalidArgumentError(
            absl::StrCat(spelling, " needs a value"));
      }
      if (const Text* text = std::get_if<Text>(&flag.member)) {
        flags.*(*text) = *value;
        return absl::OkStatus();
      }
      const Number* number = std::get_if<Number>(&flag.member);
      int64_t& slot = number != nullptr
                          ? flags.*(*number)
                          : (flags.*std::get<PerAxis>(flag.member))[*axis];
      if (absl::SimpleAtoi(*value, &slot)) return absl::OkStatus();
      return absl::InvalidArgumentError(
          absl::StrCat(spelling, " is ", Quote(*value),
                       "; it must be a whole number that fits in 64 bits"));
    }
  }
  return absl::InvalidArgumentError(
      absl::StrCat("there is no flag ", Quote(spelling), "; see --help"));
}

}  // namespace

absl::Status ReadFlags(std::span<const FlagSection> sections,
                       std::span<const std::string> arguments, Flags& flags,
                       std::vector<size_t>* words) {
  for (size_t i = 0; i < arguments.size(); ++i) {
    const std::string_view argument = arguments[i];
    if (argument.size() < 2 || argument[0] != '-') {
      if (words == nullptr) {
        return absl::InvalidArgumentError(
            absl::StrCat("expected a flag, but found ", Quote(argument)));
      }
      words->push_back(i);
      continue;
    }
    const size_t equals = argument.find('=');
    std::optional<std::string_view> value;
    if (equals != std::string_view::npos) {
      value = argument.substr(equals + 1);
    } else if (i + 1 < arguments.size()) {
      value = arguments[++i];
    }
    const absl::Status status =
        Set(sections, argument.substr(0, equals), value, flags);
    if (!status.ok()) return status;
  }
  return absl::OkStatus();
}

std::string ValueText(const Flag& flag, const Flags& flags) {
  if (const Text* text = std::get_if<Text>(&flag.member)) return flags.*(*text);
  const Number* number = std::get_if<Number>(&flag.member);
  return absl::StrCat(number != nullptr
                          ? flags.*(*number)
                          : (flags.*std::get<PerAxis>(flag.member))[0]);
}

std::string HelpFor(std::span<const FlagSection> sections,
                    const Flags& defaults) {
  std::string help;
  for (const FlagSection& section : sections) {
    absl::StrAppend(&help, "\n", section.title, ":\n");
    for (const Flag& flag : section.flags) {
      std::string spellings;
      for (const char letter : flag.letters) {
        absl::StrAppendFormat(&spellings, "-%c ", letter);
      }
      absl::StrAppend(
          &spellings, "--", flag.name,
          std::holds_alternative<PerAxis>(flag.member) ? "_{d,h,w}" : "");
      const std::string value = ValueText(flag, defaults);
      absl::StrAppendFormat(&help, "  %-36s %s%s\n", spellings, flag.help,
                            value.empty() ? "" : " [" + value + "]");
    }
  }
  return help;
}

absl::Status RefuseUnlessDefault(std::span<const Flag> lacking,
                                 const Flags& flags) {
  const Flags defaults;
  for (const Flag& flag : lacking) {
    const std::string value = ValueText(flag, flags);
    if (value != ValueText(flag, defaults)) {
      return absl::UnimplementedError(
          absl::StrCat("--", flag.name, " is ", Quote(value),
                       ", but Kiln lacks ", flag.help));
    }
  }
  return absl::OkStatus();
}

absl::Status NotOneOf(std::string_view flag, std::string_view value,
                      std::string_view choices) {
  return absl::InvalidArgumentError(
      absl::StrCat("--", flag, " is ", Quote(value), "; it must be ", choices));
}

absl::Status ReadReal(std::string_view flag, std::string_view text,
                      float& value) {
  if (absl::SimpleAtof(text, &value) && std::isfinite(value)) {
    return absl::OkStatus();
  }
  return NotOneOf(flag, text, "a number");
}

}  // namespace kiln::bench
