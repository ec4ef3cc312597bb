// Configurations as text: "field=value,field=value". Policy::config and the
// tuner's records both use this form.

#ifndef KILN_LIB_DISPATCH_CONFIG_TEXT_H_
#define KILN_LIB_DISPATCH_CONFIG_TEXT_H_

#include <bitset>
#include <optional>
#include <string>
#include <string_view>

#include "kiln/internal/choice.h"
#include "lib/dispatch/solver.h"

namespace kiln::internal {

std::string FormatConfig(const Solver& solver, const Config& config);

// The fields that a text names. It need not name them all, so stored text still
// applies after a solver gains a field. Parsing does not allocate.
class ParsedConfig {
 public:
  ParsedConfig(const Solver& solver, std::string_view text);

  // The first part that is not one of the solver's fields with a number.
  std::optional<std::string_view> unread() const { return unread_; }

  bool names_every_field() const { return unnamed_.none(); }

  // The named fields, with `others` for the rest.
  Config Over(const Config& others) const;

 private:
  Config values_ = {};
  std::bitset<kMaxFields> unnamed_;
  std::optional<std::string_view> unread_;
};

}  // namespace kiln::internal

#endif  // KILN_LIB_DISPATCH_CONFIG_TEXT_H_
