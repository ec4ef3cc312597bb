#include "bench/problems/command_text.h"

#include <algorithm>
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "bench/problems/command.h"
#include "tables/text_file.h"

namespace kiln::bench {
namespace {

constexpr size_t kNone = std::string_view::npos;
constexpr std::string_view kSpaces = " \t";
constexpr std::string_view kQuotes = "\"'`";
// What may lie between a program's name and the base name, or between two items
// of a list. The backslash is that of a quote inside a JSON string.
constexpr std::string_view kFiller = " \t\"'`,\\";
// How far before a base name the program's name and the logger's tag may start.
constexpr size_t kContextBytes = 512;

bool IsOneOf(char c, std::string_view set) { return absl::StrContains(set, c); }

// The first place from `place` on whose character is, or is not, in `set`.
// Where there is none, these give the size of the text.
size_t SkipTo(std::string_view text, size_t place, std::string_view set) {
  return std::min(text.find_first_of(set, place), text.size());
}
size_t SkipOver(std::string_view text, size_t place, std::string_view set) {
  return std::min(text.find_first_not_of(set, place), text.size());
}

bool NamesDriver(std::string_view word) {
  return absl::StrContains(absl::AsciiStrToLower(word), "driver");
}

bool IsFlag(std::string_view word) {
  return word.size() > 1 && word[0] == '-' && !absl::ascii_isdigit(word[1]);
}

// The place of the first tag that announces a convolution, or kNone.
size_t FindTag(std::string_view text) {
  constexpr std::string_view kStart = "[LogCmd";
  for (size_t place = text.find(kStart); place != kNone;
       place = text.find(kStart, place + 1)) {
    const std::string_view rest = text.substr(place + kStart.size());
    if (rest.starts_with("Conv") || rest.starts_with("FindConv") ||
        rest.starts_with("Fusion")) {
      return place;
    }
  }
  return kNone;
}

// The place of the first base name from `place` on that is a word of its own,
// or the size of the text.
size_t FindBaseName(std::string_view text, size_t place) {
  for (; place < text.size(); ++place) {
    if (text[place] != 'c' && text[place] != 'C') continue;
    if (place > 0 && !IsOneOf(text[place - 1], " \t\"'`,:;|>([]")) continue;
    size_t end = place;
    while (end < text.size() && absl::ascii_isalnum(text[end])) ++end;
    if ((end == text.size() || IsOneOf(text[end], kFiller)) &&
        IsBaseName(text.substr(place, end - place))) {
      return place;
    }
  }
  return text.size();
}

// Reads the items of a Python or JSON list, from the middle of the first.
// Quotes mean nothing here, except that a comma in quotes belongs to its item.
void ReadList(std::string_view text, CommandText& command) {
  size_t place = command.begin;
  while (place < text.size() && !IsOneOf(text[place], "])")) {
    const bool is_quoted = IsOneOf(text[place - 1], kQuotes);
    const size_t end = SkipTo(text, place, is_quoted ? "\"'\\" : " \t,])");
    // An item may hold several words, as in '-n 8'.
    for (const std::string_view word : absl::StrSplit(
             text.substr(place, end - place), ' ', absl::SkipEmpty())) {
      command.words.emplace_back(word);
    }
    place = SkipOver(text, end, kFiller);
  }
  command.end = place;
  if (place == text.size()) {
    command.status = absl::InvalidArgumentError(
        "the command is cut off: its list has no closing bracket");
  }
}

// The logger writes only flags and their values, with no quotes. Whatever comes
// after them is another writer's, and may touch the last number, as in "-t 1,".
void ReadLoggedWords(std::string_view text, CommandText& command) {
  text = text.substr(0, text.find("MIOpen(", command.begin));
  for (size_t place = command.begin; place < text.size();
       place = SkipOver(text, command.end, kSpaces)) {
    const size_t end = SkipTo(
        text, place,
        absl::ascii_isdigit(text[place]) ? " \t\"'`\\,;|<[]()#^" : " \t\"'`\\");
    const std::string_view word = text.substr(place, end - place);
    const bool is_value = !command.words.empty() &&
                          IsFlag(command.words.back()) &&
                          !absl::StrContains(command.words.back(), '=');
    const bool is_flag = IsFlag(word) || word == "-";  // Perhaps a cut one.
    if (word.empty() || (!command.words.empty() && !is_value && !is_flag)) {
      return;
    }
    command.words.emplace_back(word);
    command.end = end;
  }
}

bool IsShellOperator(std::string_view word) {
  return IsOneOf(word[0], ";&|<>") || word.starts_with("2>") ||
         word.starts_with("1>");
}

// The kinds of quote that are still open at the end of `before`. One inside a
// word, as in "it's", is an apostrophe.
std::string OpenQuotes(std::string_view before) {
  std::string open;
  for (const char quote : kQuotes) {
    if (std::ranges::count(before, quote) % 2 == 0) continue;
    const size_t last = before.rfind(quote);
    const bool is_apostrophe =
        quote == '\'' && last > 0 && absl::ascii_isalnum(before[last - 1]);
    if (!is_apostrophe) open += quote;
  }
  return open;
}

// Reads words as a shell would, up to a comment, an operator, or one of the
// `open_quotes`.
void ReadShellWords(std::string_view text, std::string_view open_quotes,
                    CommandText& command) {
  const std::string endings = absl::StrCat(open_quotes, ";");
  for (size_t place = command.begin; place < text.size();
       place = SkipOver(text, command.end, kSpaces)) {
    std::string_view word =
        text.substr(place, SkipTo(text, place, kSpaces) - place);
    if (word.starts_with('#') || IsShellOperator(word)) break;
    command.end = place + word.size();
    // People hide flags such as -! and -# from a shell with quotes.
    if (word.size() > 2 && word.front() == word.back() &&
        IsOneOf(word.front(), kQuotes) && !IsOneOf(word.front(), endings)) {
      command.words.emplace_back(word.substr(1, word.size() - 2));
      continue;
    }
    const size_t ending = word.find_first_of(endings);
    if (ending == kNone) {
      command.words.emplace_back(word);
      continue;
    }
    command.end = place + ending + 1;
    // A JSON string may end in the escape of a line break.
    word = word.substr(0, std::min(ending, word.find('\\')));
    if (!word.empty()) command.words.emplace_back(word);
    break;
  }
}

// The word before a base name, with any quotes that lead it.
std::string_view LastWord(std::string_view before) {
  before = before.substr(0, before.find_last_not_of(kFiller) + 1);
  return before.substr(before.find_last_of(kSpaces) + 1);
}

bool IsProblemFlag(std::string_view word) {
  constexpr std::string_view kFlags[] = {"-n",
                                         "-c",
                                         "-k",
                                         "-H",
                                         "-W",
                                         "-F",
                                         "--batchsize",
                                         "--in_channels",
                                         "--out_channels",
                                         "--in_h",
                                         "--in_w",
                                         "--forw"};
  return std::ranges::count(kFlags, word.substr(0, word.find('='))) > 0;
}

// A base name is also an ordinary word, as in "make conv -j 8" or "-m conv". It
// starts a command if it follows a driver's name or starts the line, or if a
// flag after it gives a tensor's size or the direction.
bool IsCommand(std::string_view before, const std::vector<std::string>& words) {
  const std::string_view program = LastWord(before);
  const bool follows_driver = program == "--" || NamesDriver(program);
  if (words.size() == 1) return follows_driver || before.empty();
  if (!words[1].starts_with('-')) {
    return absl::StrContains(program, "MIOpenDriver");
  }
  if (follows_driver) return true;
  if (program.starts_with('-') && program != "-") return false;
  return SkipOver(before, 0, " \t\"'`[(,&|") == before.size() ||
         std::ranges::any_of(words, IsProblemFlag);
}

// Reads what follows the base name at `begin`, if that is a command.
std::optional<CommandText> ReadCommand(std::string_view text, size_t begin,
                                       bool is_logged) {
  const size_t context = std::min(begin, kContextBytes);
  const std::string_view before = text.substr(begin - context, context);
  const std::string_view bounded = text.substr(0, begin + kMaxCommandBytes);
  const size_t name_end = SkipTo(bounded, begin, kFiller);
  const std::string_view after =
      bounded.substr(name_end, SkipOver(bounded, name_end, kFiller) - name_end);

  CommandText command = {
      .begin = begin, .end = name_end, .is_logged = is_logged};
  if (is_logged) {
    ReadLoggedWords(bounded, command);
  } else if (!before.empty() && IsOneOf(before.back(), kQuotes) &&
             absl::StrContains(after, ',')) {
    ReadList(bounded, command);
  } else {
    const std::string open_quotes = OpenQuotes(before);
    ReadShellWords(bounded, open_quotes, command);
    // Quotes cannot be paired without the start of the line.
    if (!open_quotes.empty() && context == begin &&
        SkipTo(bounded, begin, open_quotes) == text.size()) {
      command.status = absl::InvalidArgumentError(
          "the command is cut off: it has no closing quote");
    }
  }
  if (!is_logged && !IsCommand(before, command.words)) return std::nullopt;

  const size_t next = SkipOver(bounded, command.end, " \t,]");
  if (next == bounded.size() && bounded.size() < text.size() &&
      (!is_logged || command.end == next)) {
    command.status = absl::InvalidArgumentError(absl::StrCat(
        "the command is longer than ", kMaxCommandBytes, " bytes"));
  } else if (next < bounded.size() && text[next] == '#') {
    command.comment = absl::StripAsciiWhitespace(bounded.substr(next + 1));
    // Between two logged commands, a '#' is part of the second one's prefix.
    if (FindTag(command.comment) == kNone) command.end = bounded.size();
  }
  return command;
}

}  // namespace

std::optional<CommandText> FindCommand(std::string_view text) {
  const size_t tag = FindTag(text);
  const std::string_view untagged = text.substr(0, tag);
  for (size_t begin = FindBaseName(untagged, 0); begin < untagged.size();
       begin = FindBaseName(untagged, begin + 1)) {
    if (auto command = ReadCommand(untagged, begin, false)) return command;
  }
  if (tag == kNone) return std::nullopt;

  // The tag's own command starts before any other message does.
  std::string_view tagged = text.substr(0, tag + kContextBytes);
  tagged = tagged.substr(0, tagged.find("MIOpen(", tag));
  const size_t begin = FindBaseName(tagged, tag);
  if (begin < tagged.size()) return ReadCommand(text, begin, true);
  return CommandText{.begin = tag,
                     .end = tag + 1,
                     .status = absl::InvalidArgumentError(absl::StrCat(
                         "the command is cut off or of an unknown kind: ",
                         tables::Quote(tagged.substr(tag))))};
}

std::string_view FindOperation(std::string_view text) {
  const size_t program = text.find("MIOpenDriver");
  const size_t begin =
      program == kNone
          ? 0
          : SkipOver(text, SkipTo(text, program, kFiller), kFiller);
  const size_t end = SkipTo(text, begin, kFiller);
  const size_t flag = SkipOver(text, end, kFiller);
  const std::string_view next =
      text.substr(flag, SkipTo(text, flag, kFiller) - flag);
  const bool is_command = program == kNone ? IsProblemFlag(next) : IsFlag(next);
  return is_command ? text.substr(begin, end - begin) : "";
}

bool EndsInsideList(std::string_view text) {
  if (!text.ends_with(',')) return false;
  const std::string_view items = absl::StripLeadingAsciiWhitespace(
      text.substr(text.find_last_of("[]()") + 1));
  if (!IsOneOf(items[0], kQuotes)) return false;
  const std::string_view first = items.substr(1, SkipTo(items, 1, kQuotes) - 1);
  // An item with a space may be a whole command, in a list of commands.
  return IsBaseName(first) ||
         (NamesDriver(first) && !absl::StrContains(first, ' '));
}

}  // namespace kiln::bench
