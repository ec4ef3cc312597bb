#include "bench/problems/problem_file.h"

#include <algorithm>
#include <cstddef>
#include <cstdlib>
#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <system_error>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "bench/problems/command.h"
#include "bench/problems/flags.h"
#include "bench/problems/key_to_command.h"
#include "tables/text_file.h"

namespace kiln::bench {
namespace {

using Words = std::vector<std::string_view>;

// Splits at white space, and drops the quotes with which people
// hide flags such as -! and -# from a shell. Stops at a comment.
Words SplitWords(std::string_view text, std::string& comment) {
  Words words;
  for (std::string_view word :
       absl::StrSplit(text, absl::ByAnyChar(" \t"), absl::SkipEmpty())) {
    if (word.starts_with('#')) {
      comment = absl::StripAsciiWhitespace(
          text.substr(word.data() - text.data() + 1));
      break;
    }
    if (word.size() > 2 && word.front() == word.back() &&
        (word.front() == '"' || word.front() == '\'')) {
      word = word.substr(1, word.size() - 2);
    }
    words.push_back(word);
  }
  return words;
}

// A command starts the line, or follows the name of a driver.
std::optional<std::string> FindCommand(const Words& words) {
  for (size_t i = 0; i < words.size(); ++i) {
    if (!IsBaseName(words[i])) continue;
    if (i == 0 || words[i - 1] == "--" ||
        absl::StrContains(absl::AsciiStrToLower(words[i - 1]), "driver")) {
      return absl::StrJoin(std::span(words).subspan(i), " ");
    }
  }
  return std::nullopt;
}

bool IsLogLine(const tables::Line& line) {
  return absl::StrContains(line.text, "MIOpen(") ||
         absl::StrContains(line.text, "MIOpen: ");
}

}  // namespace

absl::StatusOr<Command> FileProblem::Parse(
    std::span<const std::string> overrides) const {
  if (!text.ok()) return text.status();
  std::vector<std::string> arguments = absl::StrSplit(*text, ' ');
  // A last flag with no value must not take the first override for one.
  if (ParseCommandFlags(arguments).ok()) {
    arguments.insert(arguments.end(), overrides.begin(), overrides.end());
  }
  return ParseCommand(arguments);
}

std::vector<FileProblem> FindProblems(std::span<const tables::Line> lines) {
  const bool is_log = std::ranges::any_of(lines, IsLogLine);
  std::vector<FileProblem> problems;
  for (const tables::Line& line : lines) {
    std::string comment;
    const Words words = SplitWords(line.text, comment);
    if (words.empty()) continue;
    const std::string_view key = words[0].substr(0, words[0].find('='));
    // Even the shortest key has 14 separators, which a log's timestamp has not.
    const bool is_key =
        !key.empty() && absl::ascii_isdigit(key[0]) &&
        (!is_log ||
         std::ranges::count(key, 'x') + std::ranges::count(key, '-') >= 14);
    if (const std::optional<std::string> command = FindCommand(words)) {
      problems.push_back({line.number, *command, comment});
    } else if (is_key) {
      problems.push_back({line.number, CommandForKey(key), comment});
    } else if (!is_log) {
      problems.push_back(
          {line.number,
           absl::InvalidArgumentError(absl::StrCat(
               "expected a convolution command or a database key, but found ",
               tables::Quote(line.text))),
           comment});
    }
  }
  return problems;
}

absl::StatusOr<std::vector<FileProblem>> ReadProblemFile(
    const std::string& path) {
  const absl::StatusOr<std::vector<tables::Line>> lines =
      tables::ReadLines(path);
  if (!lines.ok()) return lines.status();
  std::vector<FileProblem> problems = FindProblems(*lines);
  if (problems.empty()) {
    return absl::InvalidArgumentError(
        absl::StrCat(path, ": there is no convolution in this file"));
  }
  return problems;
}

void ReturnToUsersDirectory() {
  if (const char* directory = std::getenv("BUILD_WORKING_DIRECTORY")) {
    // After a failure, the error for a path names it all the same.
    std::error_code ignored;
    std::filesystem::current_path(directory, ignored);
  }
}

}  // namespace kiln::bench
