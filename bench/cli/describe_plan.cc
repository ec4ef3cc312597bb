#include "bench/cli/describe_plan.h"

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "bench/problems/command.h"
#include "kiln/internal/choice.h"
#include "kiln/internal/type_table.h"
#include "kiln/plan.h"
#include "kiln/problem.h"
#include "kiln/target.h"
#include "lib/client/plan_text.h"
#include "lib/core/access.h"
#include "lib/core/enums.h"
#include "lib/dispatch/config_text.h"
#include "lib/dispatch/dispatch.h"
#include "lib/dispatch/solver.h"
#include "lib/gpu/gpu_solver.h"

namespace kiln::bench {
namespace {

using client::SourceName;
using client::TargetName;
using internal::Access;
using internal::Choice;
using internal::Name;

double Milliseconds(const Choice& choice) {
  return static_cast<double>(choice.cost) / 1e6;
}

std::string TensorLine(std::string_view name, const Tensor& tensor) {
  return absl::StrFormat("  %-10s %s %s, strides %s\n", name,
                         Name(tensor.type()),
                         absl::StrJoin(tensor.lengths(), "x"),
                         absl::StrJoin(tensor.strides(), ","));
}

// Lists only the first few launches. Backward data has one for each phase, so a
// large stride can give thousands.
std::string LaunchLines(const Plan& plan) {
  constexpr int kShown = 8;
  std::string lines;
  int count = 0;
  const absl::Status status =
      internal::ForEachLaunch(plan, {}, [&](const internal::Launch& launch) {
        if (++count > kShown) return absl::CancelledError();
        absl::StrAppendFormat(&lines, "  launch     %s, grid %s\n",
                              launch.kernel->name,
                              absl::StrJoin(launch.grid, "x"));
        return absl::OkStatus();
      });
  return status.ok() ? lines : lines + "  launch     and more\n";
}

// The bytes in the UTF-8 character that starts `text`, or 0 if none does.
size_t Utf8Length(std::string_view text) {
  const auto lead = static_cast<unsigned char>(text[0]);
  if (lead < 0x80) return 1;
  // The lead byte starts with a 1 for each byte, and the others with 10.
  const auto length = static_cast<size_t>(std::countl_one(lead));
  if (length < 2 || length > 4 || length > text.size()) return 0;
  uint32_t code = lead & (0x7fU >> length);
  for (const char c : text.substr(1, length - 1)) {
    if ((c & 0xc0) != 0x80) return 0;
    code = code << 6 | (c & 0x3f);
  }
  constexpr uint32_t kLeastCode[] = {0, 0, 0x80, 0x800, 0x10000};
  const bool is_surrogate = code >= 0xd800 && code <= 0xdfff;
  return code >= kLeastCode[length] && code <= 0x10ffff && !is_surrogate
             ? length
             : 0;
}

}  // namespace

std::string Explain(const Problem& problem, const Settings& settings,
                    const absl::StatusOr<Plan>& plan) {
  std::string text = absl::StrCat(
      Name(problem.direction()), " on ", TargetName(settings.target), "\n",
      TensorLine("x", problem.x()), TensorLine("w", problem.w()),
      TensorLine("y", problem.y()));
  if (plan.ok()) {
    absl::StrAppendFormat(&text,
                          "  solver     %s\n  config     %s\n  source     %s\n"
                          "  workspace  %d bytes\n",
                          plan->solver(), plan->config(), SourceName(*plan),
                          plan->workspace_size());
    absl::StrAppendFormat(&text, "  round-up   %.1f%% of the multiplies\n",
                          100 * internal::RoundUpShare(*plan));
    if (settings.target.is_gpu()) text += LaunchLines(*plan);
  } else {
    absl::StrAppend(&text, "  no plan\n");
  }
  absl::StrAppend(&text, "  offers, with modelled times",
                  settings.target.is_gpu() ? "" : " for one core", "\n");
  for (const auto& [choice, refusal] :
       internal::ListOffers(internal::BuiltinCatalog(), problem,
                            settings.target, settings.policy)) {
    absl::StrAppendFormat(
        &text, "    %-21s %s\n", choice.solver->traits().name,
        refusal.has_value()
            ? absl::StrCat("refused: ", internal::Describe(*refusal))
            : absl::StrFormat(
                  "%.4g ms (%s) %s", Milliseconds(choice), Name(choice.source),
                  internal::FormatConfig(*choice.solver, choice.config)));
  }
  return text;
}

std::string JsonString(std::string_view text) {
  std::string json = "\"";
  while (!text.empty()) {
    const char c = text[0];
    const size_t length = Utf8Length(text);
    if (c == '"' || c == '\\') json += '\\';
    if (length == 0) {
      json += "\\ufffd";  // The replacement character.
    } else if (absl::ascii_iscntrl(c)) {
      absl::StrAppendFormat(&json, "\\u%04x", static_cast<unsigned char>(c));
    } else {
      json.append(text, 0, length);
    }
    text.remove_prefix(std::max<size_t>(length, 1));
  }
  return json + '"';
}

std::string JsonMembers(const Plan& plan) {
  const Choice& choice = Access::ChoiceOf(plan);
  std::string config;
  const auto fields = choice.solver->traits().fields;
  for (size_t i = 0; i < fields.size(); ++i) {
    absl::StrAppend(&config, i > 0 ? ", " : "", JsonString(fields[i]), ": ",
                    choice.config[i]);
  }
  return absl::StrFormat(
      R"("target": %s, "solver": %s, "config": {%s}, "source": %s, )"
      R"("workspace": %d, "modelled_ms": %g)",
      JsonString(TargetName(plan.target())), JsonString(plan.solver()), config,
      JsonString(SourceName(plan)), plan.workspace_size(),
      Milliseconds(choice));
}

}  // namespace kiln::bench
