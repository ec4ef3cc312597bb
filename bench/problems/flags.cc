#include "bench/problems/flags.h"

#include <cstddef>
#include <span>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "bench/problems/flag_table.h"

namespace kiln::bench {
namespace {

constexpr Flag kProblemFlags[] = {
    {"_", "spatial_dim", &Flags::spatial_dim,
     "1, 2 or 3; flags of the unused axes are ignored"},
    {"n", "batchsize", &Flags::batchsize, "samples"},
    {"c", "in_channels", &Flags::in_channels, "channels of x, all groups"},
    {"k", "out_channels", &Flags::out_channels, "channels of y, all groups"},
    {"g", "group_count", &Flags::group_count, "groups"},
    {"!HW", "in", &Flags::in, "size of x, in every direction"},
    {"@yx", "fil", &Flags::fil, "filter size"},
    {"#uv", "conv_stride", &Flags::conv_stride, "stride"},
    {"^lj", "dilation", &Flags::dilation, "dilation"},
    {"$pq", "pad", &Flags::pad, "zeros on each side"},
    {"", "pad_end", &Flags::pad_end, "zeros at the far side; -1 for the same"},
    {"", "crop_end", &Flags::crop_end, "taken off the far side's padding"},
    {"%YX", "trans_output_pad", &Flags::trans_output_pad,
     "output padding, with -m trans"},
    {"m", "mode", &Flags::mode, "conv, or trans for transposed"},
    {"z", "pad_mode", &Flags::pad_mode,
     "default; same or valid replace the pads"},
    {"F", "forw", &Flags::forw, "sum of 1 forward, 2 data, 4 weights; 0 all"},
    {"I", "in_layout", &Flags::in_layout,
     "of x: NCHW, NHWC, NDHWC or any other order"},
    {"f", "fil_layout", &Flags::fil_layout, "of w"},
    {"O", "out_layout", &Flags::out_layout, "of y"},
    {"", "in_type", &Flags::in_type, "of convint8's x: int8 or uint8"},
    {"", "in_zero_point", &Flags::in_zero_point, "of convint8's x"},
    {"", "out_type", &Flags::out_type,
     "of convint8's y: int32, int8, uint8, fp32, fp16 or bf16"},
};

constexpr Flag kFusionFlags[] = {
    {"b", "bias", &Flags::bias,
     "1 adds a bias forward, and its gradient backward"},
    {"", "fusion_mode", &Flags::fusion_mode,
     "-F or -J of CBAInfer: 4 bias and activation, 5 activation, 6 bias"},
    {"", "activMode", &Flags::activation_mode,
     "-m of CBAInfer: a kiln::Activation, which up to 10 is MIOpen's"},
    {"", "alpha", &Flags::alpha, "-A of CBAInfer: the activation's a"},
    {"", "beta", &Flags::beta, "-B of CBAInfer: its b"},
    {"", "gamma", &Flags::gamma, "-G of CBAInfer: its g"},
};

constexpr Flag kPlanFlags[] = {
    {"", "target", &Flags::target,
     "cpu, portable, avx2, avx512, gfx942, gfx942@228, ..."},
    {"S", "solution", &Flags::solution,
     "force a solver, by name or number; 0 lists them"},
    {"", "config", &Flags::config,
     "force fields of the solver, as field=value,..."},
    {"", "workspace_limit", &Flags::workspace_limit, "in bytes"},
    {"", "winograd", &Flags::winograd,
     "the least accurate allowed: none (exact on integers), fp32 or rounded"},
    {"", "batch_invariant", &Flags::batch_invariant,
     "1: a sample's bits do not depend on its batch"},
    {"", "fp16_as_bf16", &Flags::fp16_as_bf16,
     "on gfx90a, multiply fp16 as bf16: 0, 1, or -1 for backward passes"},
};

constexpr Flag kRunFlags[] = {
    {"", "workgroups", &Flags::workgroups,
     "for driver_sim: all, chosen, or auto to go by size"},
    {"", "threads", &Flags::threads, "0 for one on each CPU"},
    {"i", "iter", &Flags::iter,
     "runs of each direction; the average omits the first"},
    {"t", "time", &Flags::time, "1 prints times and rates"},
    {"w", "wall", &Flags::wall, "1 or 2 adds the wall-clock time, with -t 1"},
    {"V", "verify", &Flags::verify,
     "1 checks each element against an fp64 reference"},
    {"~", "gpubuffer_check", &Flags::gpubuffer_check,
     "unmapped page: 1 before each buffer, 2 after"},
    {"d", "in_data", &Flags::in_data, "raw file to read x from"},
    {"e", "weights", &Flags::weights, "raw file to read w from"},
    {"D", "dout_data", &Flags::dout_data, "raw file to read dy from"},
    {"a", "in_bias", &Flags::in_bias, "raw file to read the bias from"},
    {"o", "dump_output", &Flags::dump_output,
     "1 writes the tensors to dump_*.bin"},
};

constexpr Flag kTuningFlags[] = {
    {"", "output", &Flags::output,
     "the perf-db to add to; by default TARGET.udb.txt"},
    {"", "retune", &Flags::retune, "1 times again what the output already has"},
};

constexpr Flag kIgnoredFlags[] = {
    {"s", "search", &Flags::search, ""},
    {"&", "tuning_policy", &Flags::tuning_policy, ""},
    {"M", "math_type", &Flags::math_type, ""},
    {"C", "verification_cache", &Flags::verification_cache, ""},
    {"G", "gpualloc", &Flags::gpualloc, ""},
    {"N", "init_output_nan", &Flags::init_output_nan, ""},
    {"r", "pad_val", &Flags::pad_val, ""},
    {"P", "printconv", &Flags::printconv, ""},
    {"", "bnMode", &Flags::batch_norm_mode, ""},
    {"", "dot_graph", &Flags::dot_graph, ""},
};

constexpr Flag kLackingFlags[] = {
    {"Z", "tensor_vect", &Flags::tensor_vect, "vectorised layouts"},
    {"L", "vector_length", &Flags::vector_length, "vectorised layouts"},
    {"U", "in_cast_type", &Flags::in_cast_type, "casts"},
    {"R", "wei_cast_type", &Flags::wei_cast_type, "casts"},
    {"T", "out_cast_type", &Flags::out_cast_type, "casts"},
    {"J", "use_hip_graph", &Flags::use_hip_graph, "HIP graphs"},
};

constexpr FlagSection kSections[] = {
    {"Problem", kProblemFlags},
    {"Fusion", kFusionFlags},
    {"Plan", kPlanFlags},
    {"Run", kRunFlags},
    {"Tuning", kTuningFlags},
    {"Accepted, with no meaning for Kiln", kIgnoredFlags},
    {kLackingTitle, kLackingFlags},
};

}  // namespace

absl::Status ParseFlags(std::span<const std::string> arguments, Flags& flags,
                        std::vector<size_t>* words) {
  return ReadFlags(kSections, arguments, flags, words);
}

absl::Status RefuseLackingFeatures(const Flags& flags) {
  return RefuseUnlessDefault(kLackingFlags, flags);
}

std::string FlagHelp() { return HelpFor(kSections, Flags()); }

}  // namespace kiln::bench
