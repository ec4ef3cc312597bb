// Every entry is a list of fields, of which Kiln wants the tile's M and N, and
// split-K. A table of families says where those are. Both of these entries mean
// 128 rows, 64 columns and 4 slices:
//
//   DeviceGroupedConvBwdWeight_Xdl_CShuffle<256, 64, 128, 8, Default, ...>+4
//     The list is in <>, and M and N are its second and third fields. In this
//     family M counts filters, which are Kiln's columns.
//   fwd,nhwc,fp16,0,1,128,64,32,32,32,8,1,1,2,1,0,0,2,...
//     The list is the whole value, and the solver's name gives the family. M
//     and N are the sixth and seventh fields. The 18th is the split's log2.

#include "tables/gemm_parser.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <limits>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "tables/key_parser.h"
#include "tables/record.h"
#include "tables/text_file.h"

namespace kiln::tables {
namespace {

// Which side of Kiln's tile a family's M is. Its N is the other.
enum class MIs : uint8_t { kRows, kColumns };

struct Family {
  std::string_view name;
  MIs m_is;
  // A letter for each field that the family always has:
  //   M, N  the tile             L  the log2 of the count of slices
  //   #     any other number     P  workgroups on each CU, or 0 for no split
  //   w     a word               *  any text
  // Newer releases add fields at the end, so more may follow.
  std::string_view fields;
};

// A Composable Kernel family is named for its C++ class, whose GetTypeString()
// writes the entry.
constexpr Family kCkFamilies[] = {
    // Forward.
    {"DeviceGroupedConvFwdMultipleABD_Xdl_CShuffle", MIs::kRows,
     "#MN#w########"},
    {"DeviceGroupedConvFwdMultipleD_Xdl_CShuffle", MIs::kRows, "#MN#w"},
    {"DeviceGroupedConvFwdMultipleABD_Wmma_CShuffle", MIs::kRows,
     "#MN#w#########"},
    {"DeviceGroupedConvFwdMultipleD_Wmma_CShuffle", MIs::kRows, "#MN#w#####"},
    {"DeviceGroupedConvFwdMultipleD_Wmma_CShuffle_V3_Large_Tensor", MIs::kRows,
     "#MNw#########"},
    {"DeviceGroupedConvFwdDlMultipleD_NHWC_KYXC_NHWK", MIs::kRows, "#MN#w"},
    {"DeviceConv2dFwdXdl_Input_N_Hi_Wi_C_Weight_K_Y_X_C_Output_N_Ho_Wo_K",
     MIs::kRows, "#MN#w"},
    {"DeviceConv2dFwdXdl_C_Shuffle_Input_N_Hi_Wi_C_Weight_K_Y_X_C_Output_N_Ho_"
     "Wo_K",
     MIs::kRows, "#MN#w"},
    // Backward data.
    {"DeviceGroupedConvBwdDataMultipleD_Xdl_CShuffle", MIs::kRows, "#MN###w"},
    {"DeviceGroupedConvBwdDataMultipleD_Wmma_CShuffle", MIs::kRows, "#MN#w###"},
    {"DeviceGroupedConvBwdDataMultipleD_Wmma_CShuffleV3", MIs::kRows,
     "#MN###w########"},
    {"DeviceConv2dBwdDataXdl_Input_N_Hi_Wi_C_Weight_K_Y_X_C_Output_N_Ho_Wo_K",
     MIs::kRows, "#MN#"},
    {"DeviceConvNdBwdDataNwcKxcNwk_Xdl", MIs::kRows, "#MN#"},
    {"DeviceConvNdBwdDataNwcKxcNwk_Dl", MIs::kRows, "#MN##"},
    // Backward weights.
    {"DeviceGroupedConvBwdWeight_Xdl_CShuffle", MIs::kColumns, "#MN#w#"},
    {"DeviceGroupedConvBwdWeightGnwcGkxcGnwk_Xdl_CShuffle", MIs::kColumns,
     "#MN#w"},
    {"DeviceGroupedConvBwdWeight_Xdl_WaveletModel_CShuffle", MIs::kColumns,
     "*MN#w"},
    {"DeviceGroupedConvBwdWeightTwoStage_Xdl_CShuffle", MIs::kColumns,
     "#MN#w##########"},
    {"DeviceGroupedConvBwdWeightMultipleD_Xdl_CShuffle", MIs::kColumns,
     "#MN#w##########"},
    {"DeviceGroupedConvBwdWeight_Wmma_CShuffle", MIs::kColumns,
     "#MN#w########"},
    {"DeviceGroupedConvBwdWeightTwoStage_Wmma_CShuffle", MIs::kColumns,
     "#MN#w##########"},
    {"DeviceGroupedConvBwdWeight_Dl", MIs::kColumns, "#MN#w#"},
};

// A variant of a family adds any of these to its name.
constexpr std::string_view kCkVariants[] = {
    "_v1",         "_V3",           "V3",           "_WmmaPorted",
    "_DirectLoad", "_MergedGroups", "_Large_Tensor"};

// This family wraps the string of a plain GEMM, whose fields have labels. The
// list is the one after "BlkTile: ", such as 64x16x64.
constexpr Family kExplicitFamily = {"DeviceGroupedConvBwdWeight_Explicit_Xdl",
                                    MIs::kColumns, "MN#"};

// Each of MIOpen's assembly solvers is a family. The fields are those that
// PerformanceConfigAsmImplicitGemmGTC::Visit lists, and L or P is its
// `gemm_k_global_split`.
constexpr Family kAssemblyFamilies[] = {
    {"ConvAsmImplicitGemmGTCDynamicFwdXdlopsNHWC", MIs::kRows,
     "www##MN##########L###################"},
    {"ConvAsmImplicitGemmGTCDynamicBwdXdlopsNHWC", MIs::kRows,
     "www##MN##########L###################"},
    {"ConvAsmImplicitGemmGTCDynamicWrwXdlopsNHWC", MIs::kColumns,
     "www##MN##########P###################"},
    {"ConvAsmImplicitGemmGTCDynamicFwdDlopsNCHWC", MIs::kColumns,
     "www##MN#########################"},
};

constexpr std::pair<std::string_view, GemmKind> kCkSolvers[] = {
    {"ConvHipImplicitGemmGroupFwdXdlops", GemmKind::kGroupedCk},
    {"ConvHipImplicitGemmGroupBwdXdlops", GemmKind::kGroupedCk},
    {"ConvHipImplicitGemmGroupWrwXdlops", GemmKind::kGroupedCk},
    {"ConvHipImplicitGemm3DGroupFwdXdlops", GemmKind::kGroupedCk},
    {"ConvHipImplicitGemm3DGroupBwdXdlops", GemmKind::kGroupedCk},
    {"ConvHipImplicitGemm3DGroupWrwXdlops", GemmKind::kGroupedCk},
    {"ConvHipImplicitGemmFwdXdlops", GemmKind::kUngroupedCk},
    {"ConvHipImplicitGemmBwdXdlops", GemmKind::kUngroupedCk},
};

absl::Status Expected(std::string_view what, std::string_view text) {
  return absl::InvalidArgumentError(
      absl::StrCat("expected ", what, ", but found ", Quote(text)));
}

// The largest value is far beyond any tile or split that a solver can use.
uint16_t Saturate(int32_t value) {
  return static_cast<uint16_t>(
      std::min<int32_t>(value, std::numeric_limits<uint16_t>::max()));
}

bool IsWordCharacter(char c) { return absl::ascii_isalnum(c) || c == '_'; }

bool IsWord(std::string_view text) {
  return !text.empty() && std::ranges::all_of(text, IsWordCharacter);
}

// Whether `text` is a number, a word, or either of them after "Label: ".
bool IsField(std::string_view text) {
  const size_t colon = text.find(": ");
  return colon == std::string_view::npos
             ? IsWord(text)
             : IsWord(text.substr(0, colon)) && IsWord(text.substr(colon + 2));
}

// Reads a list of fields. Unless one of them gives split-K, there is one slice.
absl::StatusOr<GemmEntry> ReadFields(const Family& family,
                                     std::string_view list, char separator) {
  const std::vector<std::string_view> fields = absl::StrSplit(list, separator);
  if (fields.size() < family.fields.size()) {
    return absl::InvalidArgumentError(
        absl::StrCat("expected at least ", family.fields.size(),
                     " fields, but ", Quote(list), " has ", fields.size()));
  }
  GemmEntry entry = {.slices = 1};
  for (size_t i = 0; i < fields.size(); ++i) {
    const std::string_view field = absl::StripAsciiWhitespace(fields[i]);
    if (i >= family.fields.size()) {
      if (!IsField(field)) return Expected("a field", field);
      continue;
    }
    const char letter = family.fields[i];
    if (letter == '*') continue;
    if (letter == 'w') {
      if (!IsWord(field)) return Expected("a word", field);
      continue;
    }
    const bool is_side = letter == 'M' || letter == 'N';
    const absl::StatusOr<int32_t> number =
        ParseNumber(absl::StrCat("field ", i + 1), field, is_side ? 1 : 0);
    if (!number.ok()) return number.status();
    if (letter == 'M') entry.rows = Saturate(*number);
    if (letter == 'N') entry.columns = Saturate(*number);
    if (letter == 'L') entry.slices = Saturate(1 << std::min(*number, 30));
    if (letter == 'P' && *number > 0) {
      entry.slices = 0;
      entry.workgroups_per_cu = Saturate(*number);
    }
  }
  if (family.m_is == MIs::kColumns) std::swap(entry.rows, entry.columns);
  return entry;
}

// Whether `name` is the family's, or that of a variant of it.
bool IsOfFamily(std::string_view name, const Family& family) {
  if (!absl::ConsumePrefix(&name, family.name)) return false;
  while (std::ranges::any_of(kCkVariants, [&](std::string_view variant) {
    return absl::ConsumePrefix(&name, variant);
  })) {
  }
  return name.empty();
}

// A variant whose fields differ has a row of its own, so the longest name wins.
const Family* FindCkFamily(std::string_view name) {
  if (IsOfFamily(name, kExplicitFamily)) return &kExplicitFamily;
  const Family* longest = nullptr;
  for (const Family& family : kCkFamilies) {
    if (IsOfFamily(name, family) &&
        (longest == nullptr || family.name.size() > longest->name.size())) {
      longest = &family;
    }
  }
  return longest;
}

// The place of the '>' that closes the '<' at `open`, or npos.
size_t FindClose(std::string_view text, size_t open) {
  size_t depth = 0;
  for (size_t i = open; i < text.size(); ++i) {
    if (text[i] == '<') ++depth;
    if (text[i] == '>' && --depth == 0) return i;
  }
  return std::string_view::npos;
}

// Reads what follows the '>', and returns GemmEntry::slices. A few families put
// a space and further fields there, and then any may have "+N".
absl::StatusOr<uint16_t> ReadCkTail(std::string_view tail) {
  const std::string_view fields = tail.substr(0, tail.find('+'));
  if (!fields.empty()) {
    for (const std::string_view field : absl::StrSplit(fields, ',')) {
      if (!field.starts_with(' ') || !IsField(field.substr(1))) {
        return Expected("+N or the end", tail);
      }
    }
  }
  if (fields.size() == tail.size()) return uint16_t{1};
  const std::string_view split = tail.substr(fields.size() + 1);
  if (split == "-1") return uint16_t{0};
  const absl::StatusOr<int32_t> slices = ParseNumber("split-K", split, 1);
  if (!slices.ok()) return slices.status();
  return Saturate(*slices);
}

// `gemms` describes one GEMM, or two, of which the second runs if K is not
// split.
absl::StatusOr<GemmEntry> ReadExplicitTile(std::string_view gemms,
                                           uint16_t slices) {
  constexpr std::string_view kLabel = "BlkTile: ";
  const size_t label = slices == 1 ? gemms.rfind(kLabel) : gemms.find(kLabel);
  if (label == std::string_view::npos) return Expected("a BlkTile", gemms);
  const std::string_view rest = gemms.substr(label + kLabel.size());
  return ReadFields(kExplicitFamily, rest.substr(0, rest.find(',')), 'x');
}

absl::StatusOr<GemmEntry> ReadCkEntry(std::string_view text) {
  const size_t open = text.find('<');
  const std::string_view name = text.substr(0, open);
  if (open == std::string_view::npos || !IsWord(name)) {
    return Expected("Family<...>", text);
  }
  const size_t close = FindClose(text, open);
  if (close == std::string_view::npos) {
    return Expected("a closing '>'", text.substr(open));
  }
  const Family* family = FindCkFamily(name);
  if (family == nullptr) return absl::UnimplementedError(name);
  const absl::StatusOr<uint16_t> slices = ReadCkTail(text.substr(close + 1));
  if (!slices.ok()) return slices.status();

  const std::string_view list = text.substr(open + 1, close - open - 1);
  absl::StatusOr<GemmEntry> entry = family == &kExplicitFamily
                                        ? ReadExplicitTile(list, *slices)
                                        : ReadFields(*family, list, ',');
  if (entry.ok()) entry->slices = *slices;
  return entry;
}

absl::StatusOr<GemmEntry> ReadAssemblyEntry(const Family& family,
                                            std::string_view text) {
  // A final "[N]" repeats `gemm_k_global_split`, and MIOpen does not read it.
  const std::string_view list = text.substr(0, text.find('['));
  std::string_view repeat = text.substr(list.size());
  if (!repeat.empty() && (!absl::ConsumeSuffix(&repeat, "]") ||
                          !ParseNumber("split-K", repeat.substr(1), 0).ok())) {
    return Expected("[N] or the end", text.substr(list.size()));
  }
  return ReadFields(family, list, ',');
}

const Family* FindAssemblyFamily(std::string_view solver) {
  const Family* family =
      std::ranges::find(kAssemblyFamilies, solver, &Family::name);
  return family == std::end(kAssemblyFamilies) ? nullptr : family;
}

}  // namespace

std::optional<GemmKind> GemmKindOf(std::string_view solver) {
  if (FindAssemblyFamily(solver) != nullptr) return GemmKind::kAssembly;
  for (const auto& [name, kind] : kCkSolvers) {
    if (name == solver) return kind;
  }
  return std::nullopt;
}

absl::StatusOr<GemmEntry> ParseGemmEntry(std::string_view solver,
                                         std::string_view value) {
  if (const Family* family = FindAssemblyFamily(solver)) {
    return ReadAssemblyEntry(*family, value);
  }
  if (GemmKindOf(solver).has_value()) return ReadCkEntry(value);
  return absl::UnimplementedError(solver);
}

}  // namespace kiln::tables
