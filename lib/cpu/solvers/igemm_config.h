// The fields of cpu_igemm's configurations, and their limits. All of its
// offsets are 64-bit, so its sizes are limited by its scratch alone.

#ifndef KILN_LIB_CPU_SOLVERS_IGEMM_CONFIG_H_
#define KILN_LIB_CPU_SOLVERS_IGEMM_CONFIG_H_

#include <cstdint>
#include <string_view>

#include "kernels/cpu/igemm/gemm.h"
#include "kernels/cpu/instruction_sets.h"
#include "kernels/cpu/task.h"
#include "kiln/internal/choice.h"
#include "kiln/internal/shape.h"
#include "lib/cpu/solvers/blocked_solver.h"
#include "lib/cpu/solvers/gemm_lowering.h"
#include "lib/dispatch/limit.h"
#include "lib/dispatch/solver.h"

namespace kiln::internal::igemm {

// Each is 0 or 1. The first three say what is in the lanes, if not the columns.
enum Field : uint8_t {
  kAcrossGroups = kFirstOwnField,
  kAcrossRows,
  kAcrossK,
  kFoldPhases,
  kSkipPadding,
  kDotProduct,
};
inline constexpr std::string_view kFields[] = {
    KILN_BLOCKED_FIELDS, "across_groups", "across_rows", "across_k",
    "fold_phases",       "skip_padding",  "dot_product"};

inline constexpr Limit kBlockRowsLimit = {
    "block_rows", "a patch and its offsets must fit the scratch"};
inline constexpr Limit kBlockKLimit = {
    "block_depth", "a patch and the panels must fit the scratch"};
inline constexpr Limit kAcrossGroupsLimit = {
    "across_groups", "it is 0 or 1, and lanes across groups need two groups"};
inline constexpr Limit kAcrossRowsLimit = {
    "across_rows", "it is 0 or 1, and needs the lanes to itself"};
inline constexpr Limit kAcrossKLimit = {
    "across_k",
    "it is 0 or 1, and needs backward weights and the lanes to itself"};
inline constexpr Limit kFoldPhasesLimit = {
    "fold_phases",
    "it is 0 or 1, and needs strided backward data with no dilation"};
inline constexpr Limit kSkipPaddingLimit = {
    "skip_padding",
    "it is 0 or 1, and all lanes must have "
    "the same taps, which rows and K do not"};
inline constexpr Limit kDotProductLimit = {
    "dot_product",
    "it is 0 or 1, and needs the target's instruction for the type, with "
    "columns in the lanes, or rows if x's zero point is the middle of its "
    "range"};
inline constexpr const Limit* kLimits[] = {
    &kCompiledTile,        &kBlockRowsLimit,    &kBlockColumnsLimit,
    &kBlockKLimit,         &kSplitLimit,        &kSplitPhases,
    &kBatchInvariantSplit, &kAcrossGroupsLimit, &kAcrossRowsLimit,
    &kAcrossKLimit,        &kFoldPhasesLimit,   &kSkipPaddingLimit,
    &kDotProductLimit};

GemmOptions OptionsOf(const Config& config);
// It is not split.
Config ConfigOf(const GemmOptions& options, const cpu::Blocking& blocking);

bool CanUseDotProduct(const cpu::InstructionSet& set, const Shape& shape,
                      cpu::InLanes in_lanes);

// Checks all of kLimits.
bool Check(const Request& request, const Config& config, Verdict& verdict);

}  // namespace kiln::internal::igemm

#endif  // KILN_LIB_CPU_SOLVERS_IGEMM_CONFIG_H_
