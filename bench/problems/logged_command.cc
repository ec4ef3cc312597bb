#include "bench/problems/logged_command.h"

#include <algorithm>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"

namespace kiln::bench {
namespace {

// The letters of the short flags that the logger always writes, in its order.
constexpr std::string_view kConvolutionLetters = "ncHWkyxpquvljmgFt";
constexpr std::string_view kFusionLetters = "FncHWkyxpquvljg";

// "nc" for {"conv", "-n", "1", "--in_d", "2", "-c", "3"}.
std::string ShortFlags(std::span<const std::string> words) {
  std::string letters;
  for (const std::string& word : words) {
    if (word.size() == 2 && word[0] == '-' && absl::ascii_isalpha(word[1])) {
      letters += word[1];
    }
  }
  return letters;
}

// The word after `flag`, or null.
std::string* ValueOf(std::span<std::string> words, std::string_view flag) {
  const auto place = std::ranges::find(words, flag);
  return words.end() - place >= 2 ? &place[1] : nullptr;
}

}  // namespace

bool HasLoggersForm(std::span<const std::string> words) {
  std::string letters = ShortFlags(words);
  if (letters.ends_with('S')) letters.pop_back();
  if (letters.ends_with('M')) letters.pop_back();
  return letters == kConvolutionLetters;
}

bool IsCutOff(std::span<const std::string> words, bool has_line_break) {
  std::string letters = ShortFlags(words);
  // A command is whole once it has the last flag that describes the problem,
  // and something follows that flag's value. `needed` ends with that flag.
  std::string_view needed = kFusionLetters;
  if (words[0].starts_with("conv")) {
    needed = kConvolutionLetters.substr(0, kConvolutionLetters.find('t'));
  } else if (letters.starts_with('J')) {
    letters[0] = 'F';  // Newer releases spell the fusion mode -J.
  }
  if (!has_line_break && letters == needed) return true;
  return letters != needed && needed.starts_with(letters);
}

std::string CorrectOutChannels(std::span<std::string> words) {
  const std::string* mode = ValueOf(words, "-m");
  const std::string* groups_text = ValueOf(words, "-g");
  std::string* channels_text = ValueOf(words, "-k");
  // These have 32 bits in MIOpen, so their product fits in 64.
  int32_t groups = 0;
  int32_t channels = 0;
  if (mode == nullptr || *mode != "trans" || groups_text == nullptr ||
      channels_text == nullptr || !absl::SimpleAtoi(*groups_text, &groups) ||
      !absl::SimpleAtoi(*channels_text, &channels) || groups <= 1) {
    return "";
  }
  *channels_text = absl::StrCat(int64_t{channels} * groups);
  return absl::StrCat(
      "MIOpen logs -k for one group of a transposed layer, so -k ", channels,
      " with -g ", groups, " means -k ", *channels_text);
}

}  // namespace kiln::bench
