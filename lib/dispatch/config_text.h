// Configurations as text: "field=value,field=value". Policy::config and the
// tuner's records both use this form.

#ifndef KILN_LIB_DISPATCH_CONFIG_TEXT_H_
#define KILN_LIB_DISPATCH_CONFIG_TEXT_H_

#include <optional>
#include <string>
#include <string_view>

#include "kiln/internal/choice.h"
#include "lib/dispatch/solver.h"

namespace kiln::internal {

std::string FormatConfig(const Solver& solver, const Config& config);

// Sets the fields that `text` names and leaves the others, so stored text still
// applies after a solver gains a field. On failure, returns the first part that
// is not a field of this solver with a number. Does not allocate.
std::optional<std::string_view> ApplyConfig(const Solver& solver,
                                            std::string_view text,
                                            Config& config);

}  // namespace kiln::internal

#endif  // KILN_LIB_DISPATCH_CONFIG_TEXT_H_
