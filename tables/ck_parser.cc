#include "tables/ck_parser.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "tables/ck_instance.h"
#include "tables/key_parser.h"
#include "tables/text_file.h"

namespace kiln::tables {
namespace {

constexpr CkNumberField kNumberFields[] = {
    {"threads", &CkInstance::threads},
    {"m", &CkInstance::m},
    {"n", &CkInstance::n},
    {"k", &CkInstance::k},
    {"instruction_m", &CkInstance::instruction_m},
    {"instruction_n", &CkInstance::instruction_n},
    {"repeat_m", &CkInstance::repeat_m},
    {"repeat_n", &CkInstance::repeat_n},
    {"vector_a", &CkInstance::vector_a},
    {"vector_b", &CkInstance::vector_b},
    {"vector_out", &CkInstance::vector_out},
    {"k1_a", &CkInstance::k1_a},
    {"k1_b", &CkInstance::k1_b},
    {"a_in_lds", &CkInstance::a_in_lds},
    {"b_in_lds", &CkInstance::b_in_lds},
    {"lds_write_a", &CkInstance::lds_write_a},
    {"lds_write_b", &CkInstance::lds_write_b},
    {"transpose_in", &CkInstance::transpose_in},
    {"transpose_out", &CkInstance::transpose_out},
    {"shuffle_m", &CkInstance::shuffle_m},
    {"shuffle_n", &CkInstance::shuffle_n},
    {"pipeline_version", &CkInstance::pipeline_version},
    {"prefetch_stages", &CkInstance::prefetch_stages},
    {"merged_groups", &CkInstance::merged_groups},
};

// In a pattern, {name} stands for a field of CkInstance, {pipeline} for the
// labelled scheduler and version, and {word} for a name that is not kept. The
// rest must match as written. Only a part in [] may be absent.
struct Family {
  CkFamily family;
  std::string_view name;  // After "DeviceGroupedConv".
  std::string_view pattern;
};

constexpr std::string_view kPipelinePattern =
    "BlkGemmPipelineScheduler: {scheduler}, "
    "BlkGemmPipelineVersion: v{pipeline_version}";

constexpr std::string_view kForwardV3Pattern =
    "<{threads}, {m}, {n}, {k}, {specialization}, {instruction_m}, "
    "{instruction_n}, {repeat_m}, {repeat_n}, {vector_a}, {vector_b}, "
    "{vector_out}, {shuffle_m}, {shuffle_n}, {pipeline}[, {merged_groups}]>";

constexpr Family kFamilies[] = {
    {CkFamily::kForwardXdl, "FwdMultipleABD_Xdl_CShuffle_WmmaPorted",
     "<{threads}, {m}, {n}, {k}, {specialization}, {instruction_m}, "
     "{instruction_n}, {repeat_m}, {repeat_n}, {vector_a}, {vector_b}, "
     "{vector_out}, {shuffle_m}, {shuffle_n}, {merged_groups}>"},
    {CkFamily::kForwardXdlV3, "FwdMultipleABD_Xdl_CShuffle_V3_WmmaPorted",
     kForwardV3Pattern},
    {CkFamily::kForwardXdlV3MergedGroups,
     "FwdMultipleABD_Xdl_CShuffle_V3_WmmaPorted_MergedGroups",
     kForwardV3Pattern},
    {CkFamily::kForwardWmmaV3, "FwdMultipleABD_Wmma_CShuffle_V3",
     kForwardV3Pattern},
    {CkFamily::kForwardWmma, "FwdMultipleD_Wmma_CShuffle",
     "<{threads}, {m}, {n}, {k}, {specialization}, {k1_a}, {instruction_m}, "
     "{instruction_n}, {repeat_m}, {repeat_n}> AEnableLds: {a_in_lds}, "
     "BEnableLds: {b_in_lds}, ABlockTransferSrcScalarPerVector: {vector_a}, "
     "BBlockTransferSrcScalarPerVector: {vector_b}"},
    {CkFamily::kForwardWmmaV3LargeTensor,
     "FwdMultipleD_Wmma_CShuffle_V3_Large_Tensor",
     "<{threads}, {m}, {n}, {specialization}, {instruction_m}, "
     "{instruction_n}, {repeat_m}, {repeat_n}, {vector_a}, {vector_b}, "
     "{vector_out}, {shuffle_m}, {shuffle_n}>"},
    {CkFamily::kBackwardDataWmma, "BwdDataMultipleD_Wmma_CShuffle",
     "<{threads}, {m}, {n}, {k}, {specialization}, {k1_a}, {vector_a}, "
     "{vector_b}>"},
    {CkFamily::kBackwardDataWmmaV3, "BwdDataMultipleD_Wmma_CShuffleV3",
     "<{threads}, {m}, {n}, {k}, {k1_a}, {k1_b}, {specialization}, "
     "{instruction_m}, {instruction_n}, {repeat_m}, {repeat_n}, {vector_a}, "
     "{vector_b}, {shuffle_m}, {shuffle_n}>"},
    {CkFamily::kBackwardWeightsWmmaV3, "BwdWeight_Wmma_CShuffleV3",
     "<{threads}, {m}, {n}, {k}, {specialization}, {k1_a}, {repeat_m}, "
     "{repeat_n}, {vector_a}, {lds_write_a}, {vector_b}, {lds_write_b}, "
     "{shuffle_m}, {shuffle_n}, {vector_out}[, {transpose_in}, "
     "{transpose_out}]>"},
    {CkFamily::kBackwardWeightsTwoStageWmmaV3,
     "BwdWeightTwoStage_Wmma_CShuffleV3",
     "<{threads}, {m}, {n}, {k}, {specialization}, {k1_a}, {repeat_m}, "
     "{repeat_n}, {vector_a}, {lds_write_a}, {vector_b}, {lds_write_b}, "
     "{shuffle_m}, {shuffle_n}, {vector_out}, {pipeline}, {merged_groups}>"},
    {CkFamily::kBackwardWeightsExplicit, "BwdWeight_Explicit_Xdl",
     "<{word}<{specialization}, {word}> BlkSize: {threads}, BlkTile: "
     "{m}x{n}x{k}, WaveTile: {instruction_m}x{instruction_n}, WaveMap: "
     "{repeat_m}x{repeat_n}, VmemReadVec: {vector_a}x{vector_b}, {pipeline}, "
     "BlkGemmPipelinePrefetchStages: {prefetch_stages}>"},
};

template <typename Predicate>
std::string_view TakeWhile(std::string_view& text, Predicate keep) {
  const std::string_view taken(text.begin(),
                               std::ranges::find_if_not(text, keep));
  text.remove_prefix(taken.size());
  return taken;
}

// Removes the text up to and including `end`, and returns what came before it.
std::string_view TakeUntil(std::string_view& text, char end) {
  const std::string_view taken =
      TakeWhile(text, [end](char c) { return c != end; });
  text.remove_prefix(1);
  return taken;
}

absl::Status Expected(std::string_view what, std::string_view text) {
  return absl::InvalidArgumentError(absl::StrCat(
      "expected ", what, " at ", text.empty() ? "the end" : Quote(text)));
}

template <typename Enum, size_t kCount>
absl::Status ReadEnum(std::string_view name,
                      const std::pair<std::string_view, Enum> (&words)[kCount],
                      std::string_view word, Enum& value) {
  for (const auto& [spelling, meaning] : words) {
    if (word == spelling) {
      value = meaning;
      return absl::OkStatus();
    }
  }
  return absl::InvalidArgumentError(
      absl::StrCat(Quote(word), " is not a ", name));
}

absl::Status ReadField(std::string_view name, std::string_view& text,
                       CkInstance& instance) {
  const auto* field =
      std::ranges::find(kNumberFields, name, &CkNumberField::name);
  if (field != std::end(kNumberFields)) {
    const std::string_view digits = TakeWhile(text, absl::ascii_isdigit);
    if (digits.empty()) {
      return Expected(absl::StrCat("the number ", name), text);
    }
    const absl::StatusOr<int32_t> number = ParseNumber(name, digits, 0);
    instance.*field->member = number.value_or(0);
    return number.status();
  }
  const std::string_view word = TakeWhile(
      text, [](char c) { return absl::ascii_isalnum(c) || c == '_'; });
  if (name == "scheduler") {
    return ReadEnum(name,
                    {{"Intrawave", CkScheduler::kIntrawave},
                     {"Interwave", CkScheduler::kInterwave}},
                    word, instance.scheduler);
  }
  if (name == "specialization") {
    using enum CkSpecialization;
    // MPadding, MNPadding and so on name the GEMM sides that are padded.
    return ReadEnum(name,
                    {{"Default", kDefault},
                     {"Filter1x1Stride1Pad0", kFilter1x1Stride1Pad0},
                     {"Filter1x1Pad0", kFilter1x1Pad0},
                     {"Filter3x3", kFilter3x3},
                     {"OddC", kOddChannels},
                     {"Padding", kPaddedGemm}},
                    word.ends_with("Padding") ? "Padding" : word,
                    instance.specialization);
  }
  return word.empty() ? Expected("a name", text) : absl::OkStatus();
}

// Removes from `text` what `pattern` matches.
absl::Status Match(std::string_view pattern, std::string_view& text,
                   CkInstance& instance) {
  absl::Status status;
  while (status.ok() && !pattern.empty()) {
    if (absl::ConsumePrefix(&pattern, "{pipeline}")) {
      status = Match(kPipelinePattern, text, instance);
    } else if (absl::ConsumePrefix(&pattern, "{")) {
      status = ReadField(TakeUntil(pattern, '}'), text, instance);
    } else if (absl::ConsumePrefix(&pattern, "[")) {
      const std::string_view optional = TakeUntil(pattern, ']');
      if (text.starts_with(optional[0])) {
        status = Match(optional, text, instance);
      }
    } else {
      const std::string_view literal =
          TakeWhile(pattern, [](char c) { return c != '{' && c != '['; });
      if (!absl::ConsumePrefix(&text, literal)) {
        status = Expected(Quote(literal), text);
      }
    }
  }
  return status;
}

}  // namespace

std::span<const CkNumberField> CkNumberFields() { return kNumberFields; }

absl::StatusOr<CkEntry> ParseCkEntry(std::string_view text) {
  if (!absl::StrContains(text, '<')) return Expected("Family<...>", text);
  const std::string_view name =
      TakeWhile(text, [](char c) { return c != '<'; });
  const auto* family = std::ranges::find(
      kFamilies, absl::StripPrefix(name, "DeviceGroupedConv"), &Family::name);
  // Channels-first builds of some families insert further labelled fields.
  if (family == std::end(kFamilies) ||
      absl::StrContains(text, "TransposeTransfer")) {
    return absl::UnimplementedError(name);
  }

  CkEntry entry;
  entry.instance.family = family->family;
  absl::Status matched = Match(family->pattern, text, entry.instance);
  if (!matched.ok()) return matched;
  if (text.empty()) return entry;
  if (!absl::ConsumePrefix(&text, "+")) return Expected("+N or the end", text);
  const absl::StatusOr<int32_t> split =
      text == "-1" ? -1 : ParseNumber("split-K", text, 1);
  if (!split.ok()) return split.status();
  entry.split = *split;
  return entry;
}

}  // namespace kiln::tables
