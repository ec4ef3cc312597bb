// Finds driver commands in a line of text, whatever surrounds them. Each of
// these lines gives the words {"conv", "-n", "8"}:
//
//   conv -n 8  # a comment
//   Step #3: ./bin/MIOpenDriver conv -n 8 > out.txt
//   {"command": "MIOpenDriver conv -n 8", "ms": 0.4}
//   ['/opt/rocm/bin/MIOpenDriver', 'conv', '-n', 8]

#ifndef KILN_BENCH_PROBLEMS_COMMAND_TEXT_H_
#define KILN_BENCH_PROBLEMS_COMMAND_TEXT_H_

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"

namespace kiln::bench {

// A longer command is an error. MIOpen's longest have under 1,000 bytes.
inline constexpr size_t kMaxCommandBytes = 8192;

struct CommandText {
  // Its place in the text, with begin < end.
  size_t begin = 0;
  size_t end = 0;
  std::vector<std::string> words = {};  // From the base name on, unquoted.
  std::string_view comment = {};        // What follows a '#' after it.
  // Whether it follows the tag of MIOpen's logger, such as [LogCmdConvolution].
  bool is_logged = false;
  // Why the words cannot be trusted, such as a list that is never closed.
  absl::Status status = {};
};

// The first command in `text`. A logger's tag that no command follows counts as
// one, with an error.
std::optional<CommandText> FindCommand(std::string_view text);

// For a line in which FindCommand finds nothing: the word that stands where a
// base name would, or "". That word follows MIOpenDriver or starts the line,
// and has flags after it. It is "pool" in "MIOpenDriver pool -n 8".
std::string_view FindOperation(std::string_view text);

// Whether `text` ends inside a list that starts with a driver's name or a base
// name, as it does when a formatter has put each item on its own line.
bool EndsInsideList(std::string_view text);

}  // namespace kiln::bench

#endif  // KILN_BENCH_PROBLEMS_COMMAND_TEXT_H_
