#include "bench/problems/problem_finder.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "bench/problems/command_text.h"
#include "bench/problems/file_problem.h"
#include "bench/problems/key_to_command.h"
#include "bench/problems/logged_command.h"
#include "tables/text_file.h"

namespace kiln::bench {
namespace {

using tables::Line;
using tables::LineEnd;
using tables::Quote;

// These two bound the finder's memory. Further strays are only counted.
constexpr size_t kMaxProblemBytes = size_t{8} << 20;
constexpr size_t kMaxStrays = 10000;

size_t BytesOf(const FileProblem& problem) {
  return sizeof(problem) + problem.comment.size() + problem.note.size() +
         (problem.text.ok() ? problem.text->size()
                            : problem.text.status().message().size());
}

bool IsMiopensLine(std::string_view text) {
  return absl::StrContains(text, "MIOpen(") ||
         absl::StrContains(text, "MIOpen: ") ||
         absl::StrContains(text, "[LogCmd");
}

// Build tools start their lines with "#12 " or "##[debug]", and those are not
// comments.
bool IsComment(std::string_view text) {
  if (!text.starts_with('#') || text.starts_with("##[")) return false;
  const size_t end = text.find_first_not_of("0123456789", 1);
  return end == 1 || end == std::string_view::npos ||
         !absl::StrContains(" \t:", text[end]);
}

// Whether the line has only the punctuation that surrounds commands in JSON,
// Python or Markdown.
bool IsPunctuation(std::string_view text) {
  return text.find_first_not_of(" \t[](){},") == std::string_view::npos ||
         (text.starts_with("```") && !absl::StrContains(text, ' '));
}

bool CanContinueList(std::string_view text) {
  return !text.empty() && absl::StrContains("\"'])0123456789", text[0]) &&
         !IsMiopensLine(text);
}

// The line's first word, if that starts with a digit as a key does.
std::string_view LeadingKey(std::string_view text) {
  if (text.starts_with('"') || text.starts_with('\'')) text.remove_prefix(1);
  if (text.empty() || !absl::ascii_isdigit(text[0])) return "";
  return text.substr(0, text.find_first_of("= \t\"'"));
}

// Even the shortest key has 14 separators between numbers or words, which
// neither a timestamp nor a progress bar has.
bool IsSurelyKey(std::string_view key) {
  int separators = 0;
  for (size_t i = 1; i < key.size(); ++i) {
    if ((key[i] == 'x' || key[i] == '-') && absl::ascii_isalnum(key[i - 1])) {
      ++separators;
    }
  }
  return separators >= 14;
}

// Whether a word that is no base name was meant as one, as "convf16" is.
bool ResemblesBaseName(std::string_view word) {
  return absl::StartsWithIgnoreCase(word, "conv") ||
         absl::StartsWithIgnoreCase(word, "CBAInfer") ||
         absl::StartsWithIgnoreCase(word, "CAInfer");
}

// Whether the file ends before the logger's line reaches the end of its tag.
bool EndsInsideTag(const Line& line) {
  const size_t start = line.text.rfind(": Command");
  return line.end == LineEnd::kEndOfFile && start != std::string::npos &&
         IsMiopensLine(line.text) &&
         line.text.find(']', start) == std::string::npos;
}

}  // namespace

void ProblemFinder::Tally::Add(int64_t line) {
  if (count++ == 0) first_line = line;
}

// Joins the line to an unfinished one before it, if it continues that. Then it
// reads the result, or keeps it if it is unfinished too.
void ProblemFinder::Add(Line line) {
  const bool is_later_part =
      unfinished_.has_value() && unfinished_->end == LineEnd::kSizeLimit;
  if (line.number == last_comment_line_ ||
      (!is_later_part && IsComment(line.text))) {
    last_comment_line_ = line.number;
    if (absl::StrContains(line.text, "[LogCmd")) {
      commented_out_.Add(line.number);
    }
    return;
  }
  if (IsMiopensLine(line.text)) {
    is_log_ = true;
    strays_.clear();
    unlisted_strays_ = {};
  }

  bool is_in_list = false;
  if (unfinished_.has_value()) {
    const Line earlier = *std::move(unfinished_);
    unfinished_.reset();
    if (is_later_part || CanContinueList(line.text)) {
      is_in_list =
          !is_later_part && line.text.find_first_of("])") == std::string::npos;
      line.text =
          absl::StrCat(earlier.text, is_later_part ? "" : " ", line.text);
      line.number = earlier.number;
    } else {
      ReadLine(earlier);
    }
  }

  if (line.end == LineEnd::kSizeLimit) {
    // A command may lie across the end of this part. So this reads only those
    // that start early enough to be whole, and leaves the rest for the next
    // part, with enough text before it to hold a prefix.
    const auto before_end = [&](size_t bytes) {
      return line.text.size() - std::min(line.text.size(), bytes);
    };
    const size_t read = ReadCommands(line, before_end(2 * kMaxCommandBytes));
    line.text.erase(0, std::max(read, before_end(3 * kMaxCommandBytes)));
    unfinished_ = std::move(line);
  } else if (line.text.size() < kMaxCommandBytes &&
             (is_in_list || EndsInsideList(line.text))) {
    unfinished_ = std::move(line);
  } else {
    ReadLine(line);
  }
}

void ProblemFinder::Finish() {
  if (unfinished_.has_value()) ReadLine(*unfinished_);
  if (unlisted_strays_.count > 0) {
    strays_.push_back(
        {unlisted_strays_.first_line,
         absl::InvalidArgumentError(absl::StrCat(
             "from this line on, ", unlisted_strays_.count,
             " more have neither a convolution command nor a database key"))});
  }
  is_finished_ = true;
}

void ProblemFinder::ReadLine(const Line& line) {
  const std::string_view text = line.text;
  const std::string_view key = LeadingKey(text);
  if (IsSurelyKey(key)) {
    const size_t hash = text.find(" #");
    const std::string_view comment =
        hash == std::string_view::npos ? "" : text.substr(hash + 2);
    AddProblem({line.number, CommandForKey(key),
                std::string(absl::StripAsciiWhitespace(comment))});
    return;
  }
  ReadCommands(line, text.size());
  if (last_line_read_ == line.number) return;

  const std::string_view operation = FindOperation(text);
  if (!operation.empty() && absl::StrContains(text, "MIOpenDriver") &&
      !ResemblesBaseName(operation)) {
    other_operations_.Add(line.number);
  }
  if (EndsInsideTag(line)) {
    AddError(line, absl::StrCat("the command is cut off: ", Quote(text)));
  } else if (ResemblesBaseName(operation)) {
    AddError(line, absl::StrCat(Quote(operation),
                                " is not a convolution command; see --help"));
  } else if (is_log_ || text.starts_with('#')) {
    // A build tool's prefix also shows that the line is no mistyped command.
    return;
  } else if (!key.empty()) {
    AddStray(line.number, CommandForKey(key).status());
  } else if (!IsPunctuation(text)) {
    AddStray(line.number,
             absl::InvalidArgumentError(absl::StrCat(
                 "expected a convolution command or a database key, but found ",
                 Quote(text))));
  }
}

// Reads the commands that start before `limit`. Returns where the last ends.
size_t ProblemFinder::ReadCommands(const Line& line, size_t limit) {
  const std::string_view text = line.text;
  size_t read = 0;
  while (std::optional<CommandText> command = FindCommand(text.substr(read))) {
    if (read + command->begin >= limit) break;
    read += command->end;
    AddCommand(line, *std::move(command), read == text.size());
  }
  return read;
}

// `is_last` says that nothing follows the command on its line.
void ProblemFinder::AddCommand(const Line& line, CommandText command,
                               bool is_last) {
  if (!command.status.ok()) {
    AddProblem({line.number, command.status});
    return;
  }
  std::vector<std::string>& words = command.words;
  const bool has_line_break = !is_last || line.end != LineEnd::kEndOfFile;
  // A log that ends in the middle of any command has been cut off too.
  const bool may_be_cut = command.is_logged || (is_log_ && !has_line_break);
  if (may_be_cut && IsCutOff(words, has_line_break)) {
    AddError(
        line,
        absl::StrCat(
            "the command is cut off after ",
            Quote(absl::StrJoin(
                std::span(words).last(std::min<size_t>(words.size(), 4)), " ")),
            has_line_break ? "" : ", where the file ends with no line break"));
    return;
  }

  FileProblem problem = {
      .line = line.number,
      .text = "",
      .comment = std::string(command.comment),
      .is_logged = command.is_logged || HasLoggersForm(words)};
  if (command.is_logged) {
    problem.note = CorrectOutChannels(words);
    if (!problem.note.empty()) corrected_.Add(line.number);
  } else if (problem.is_logged) {
    // Without the tag, nothing says whether someone has corrected it already.
    std::vector<std::string> copy = words;
    if (const std::string note = CorrectOutChannels(copy); !note.empty()) {
      problem.note = absl::StrCat(
          "-k is read as written; if the line is from a log, note that ", note);
    }
  }
  problem.text = absl::StrJoin(words, " ");
  AddProblem(std::move(problem));
}

void ProblemFinder::AddProblem(FileProblem problem) {
  has_found_any_ = true;
  last_line_read_ = problem.line;
  problem_bytes_ += BytesOf(problem);
  problems_.push_back(std::move(problem));
}

void ProblemFinder::AddError(const Line& line, std::string_view message) {
  AddProblem({line.number, absl::InvalidArgumentError(message)});
}

void ProblemFinder::AddStray(int64_t line, absl::Status error) {
  if (strays_.size() < kMaxStrays) {
    strays_.push_back({line, std::move(error)});
  } else {
    unlisted_strays_.Add(line);
  }
}

bool ProblemFinder::is_full() const {
  return problem_bytes_ >= kMaxProblemBytes;
}

std::optional<FileProblem> ProblemFinder::Take() {
  const bool is_strays_turn =
      !strays_.empty() &&
      (problems_.empty() || strays_.front().line < problems_.front().line);
  if (is_strays_turn && is_finished_) {
    FileProblem stray = std::move(strays_.front());
    strays_.pop_front();
    return stray;
  }
  if (problems_.empty() || (is_strays_turn && !is_full())) return std::nullopt;
  FileProblem problem = std::move(problems_.front());
  problems_.pop_front();
  problem_bytes_ -= BytesOf(problem);
  return problem;
}

std::vector<std::string> ProblemFinder::Notes() const {
  std::vector<std::string> notes;
  const auto add = [&](std::string_view what, const Tally& tally) {
    if (tally.count == 0) return;
    notes.push_back(absl::StrCat(what, ": ", tally.count,
                                 ", the first on line ", tally.first_line));
  };
  add("transposed layers whose logged -k counted one group, and was corrected",
      corrected_);
  add("logged commands in comments, passed over", commented_out_);
  add("commands of operations other than convolution", other_operations_);
  return notes;
}

}  // namespace kiln::bench
