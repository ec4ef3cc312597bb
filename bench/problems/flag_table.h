// Reads a command line into Flags, by a table of the command's spellings.

#ifndef KILN_BENCH_PROBLEMS_FLAG_TABLE_H_
#define KILN_BENCH_PROBLEMS_FLAG_TABLE_H_

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "absl/status/status.h"
#include "bench/problems/flags.h"

namespace kiln::bench {

struct Flag {
  using Number = int64_t Flags::*;
  using Text = std::string Flags::*;
  using PerAxis = Flags::Axes Flags::*;

  std::string_view letters;  // None, one, or one for each axis.
  std::string_view name;
  std::variant<Number, Text, PerAxis> member;
  std::string_view help;
};

struct FlagSection {
  std::string_view title;
  std::span<const Flag> flags;
};

// As ParseFlags.
absl::Status ReadFlags(std::span<const FlagSection> sections,
                       std::span<const std::string> arguments, Flags& flags,
                       std::vector<size_t>* words = nullptr);

std::string ValueText(const Flag& flag, const Flags& flags);
std::string HelpFor(std::span<const FlagSection> sections,
                    const Flags& defaults);

inline constexpr std::string_view kLackingTitle =
    "Refused unless at their defaults, since Kiln lacks these";

// Gives kUnimplemented unless each of these has its default. Their help says
// what Kiln lacks.
absl::Status RefuseUnlessDefault(std::span<const Flag> lacking,
                                 const Flags& flags);

// The error for a flag whose value is not among its `choices`.
absl::Status NotOneOf(std::string_view flag, std::string_view value,
                      std::string_view choices);

// Reads the value of a flag that is a finite real number.
absl::Status ReadReal(std::string_view flag, std::string_view text,
                      float& value);

}  // namespace kiln::bench

#endif  // KILN_BENCH_PROBLEMS_FLAG_TABLE_H_
