// The flags of MIOpenDriver's commands, and Kiln's own.

#ifndef KILN_BENCH_PROBLEMS_FLAGS_H_
#define KILN_BENCH_PROBLEMS_FLAGS_H_

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "kiln/plan.h"

namespace kiln::bench {

// Members have the flags' long names; `FlagHelp` says what each means.
struct Flags {
  // Three flags, whose names end in _d, _h and _w.
  using Axes = std::array<int64_t, 3>;

  // Problem.
  int64_t spatial_dim = 2;
  int64_t batchsize = 100;
  int64_t in_channels = 3;
  int64_t out_channels = 32;
  int64_t group_count = 1;
  Axes in = {32, 32, 32};
  Axes fil = {3, 3, 3};
  Axes conv_stride = {1, 1, 1};
  Axes dilation = {1, 1, 1};
  Axes pad = {0, 0, 0};
  Axes pad_end = {-1, -1, -1};
  Axes crop_end = {0, 0, 0};
  Axes trans_output_pad = {0, 0, 0};
  std::string mode = "conv";
  std::string pad_mode = "default";
  int64_t forw = 0;
  std::string in_layout;
  std::string fil_layout;
  std::string out_layout;
  std::string in_type = "int8";
  int64_t in_zero_point = 0;
  std::string out_type = "int32";

  // Only the commands of operation_command.h have these.
  std::string input = "100x3x32x32,NCHW";
  std::string dinput;
  std::string doutput;
  Axes win = {3, 3, 3};
  Axes pool_stride = {1, 1, 1};
  int64_t index_position = 0;
  std::string index_type = "miopenIndexUint8";
  int64_t back = 0;
  int64_t save = 0;
  int64_t run = 0;
  int64_t algorithm = 1;
  int64_t softmax_mode = 1;

  // Fusion.
  int64_t bias = 0;
  int64_t fusion_mode = 0;
  int64_t activation_mode = 3;
  std::string alpha = "1";
  std::string beta = "0";
  std::string gamma = "1";

  // Plan.
  std::string target = "cpu";
  std::string solution = "-1";
  std::string config;
  int64_t workspace_limit = static_cast<int64_t>(Policy().workspace_limit);
  std::string winograd = "fp32";
  int64_t batch_invariant = 0;
  int64_t fp16_as_bf16 = -1;

  // Run.
  int64_t threads = 0;
  std::string workgroups = "auto";
  int64_t iter = 10;
  int64_t time = 0;
  int64_t wall = 0;
  int64_t verify = 1;
  int64_t gpubuffer_check = 0;
  std::string in_data;
  std::string weights;
  std::string dout_data;
  std::string in_bias;
  int64_t dump_output = 0;

  // Tuning.
  std::string output;  // For `pool`, it describes y.
  int64_t retune = 0;

  // Only `bnorm` has these. It refuses any but 0 for the last three.
  int64_t batch_norm_mode = 0;
  int64_t activ_mode = 0;
  int64_t inverse_variance = 0;
  int64_t ping_pong_buffers = 0;

  // Accepted, with no meaning for Kiln.
  int64_t search = 0;
  int64_t tuning_policy = 0;
  int64_t math_type = -1;
  std::string verification_cache;
  int64_t gpualloc = 0;
  int64_t init_output_nan = 0;
  std::string pad_val = "0";
  int64_t printconv = 1;
  std::string dot_graph;
  std::string activ_parameter;

  // Refused unless at their defaults.
  int64_t tensor_vect = 0;
  int64_t vector_length = 1;
  std::string in_cast_type = "-1";
  std::string wei_cast_type = "-1";
  std::string out_cast_type = "-1";
  int64_t use_hip_graph = 0;
};

// Reads `-x VALUE`, `--name VALUE` and `--name=VALUE`; a repeated flag keeps
// its last value. The positions of other words go to `words`; they are an error
// if that is null.
absl::Status ParseFlags(std::span<const std::string> arguments, Flags& flags,
                        std::vector<size_t>* words = nullptr);

// Gives kUnimplemented, naming the flag, if one asks for what Kiln lacks.
absl::Status RefuseLackingFeatures(const Flags& flags);

std::string FlagHelp();

}  // namespace kiln::bench

#endif  // KILN_BENCH_PROBLEMS_FLAGS_H_
