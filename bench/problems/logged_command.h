// What MIOpen's logger does to a command, and how to undo it. With
// MIOPEN_ENABLE_LOGGING_CMD=1 it writes a line like this for each call:
//
//   MIOpen(HIP): Command [LogCmdConvolution] ./bin/MIOpenDriver conv -n 1 -c 64
//   -H 7 -W 7 -k 16 -y 3 -x 3 -p 1 -q 1 -u 2 -v 2 -l 1 -j 1 -m trans -g 4 -F 1
//   -t 1 -M 0 -S 85
//
// The flags always come in this order. Only newer releases write -M, and only
// some calls write -S. In each function, `words` start with the base name.

#ifndef KILN_BENCH_PROBLEMS_LOGGED_COMMAND_H_
#define KILN_BENCH_PROBLEMS_LOGGED_COMMAND_H_

#include <span>
#include <string>

namespace kiln::bench {

// Whether the words have exactly the logger's flags, in its order. So do the
// commands that someone has copied out of a log without their prefix.
bool HasLoggersForm(std::span<const std::string> words);

// Whether the words are only the first part of what the logger writes. With no
// line break after them, the last value may have lost digits too.
bool IsCutOff(std::span<const std::string> words, bool has_line_break);

// For -k, the logger writes the second length of a transposed layer's weights,
// which counts the filters of one group. The flag means those of all groups, so
// the line above needs -k 64. This multiplies -k by -g in a transposed layer
// with groups. It returns a note that says so, or "" if nothing changed.
std::string CorrectOutChannels(std::span<std::string> words);

}  // namespace kiln::bench

#endif  // KILN_BENCH_PROBLEMS_LOGGED_COMMAND_H_
