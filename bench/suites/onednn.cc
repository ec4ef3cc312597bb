#include "bench/suites/onednn.h"

#include <array>
#include <cstddef>
#include <cstdint>
#include <unordered_map>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/match.h"
#include "bench/reference/operands.h"
#include "bench/suites/onednn_types.h"
#include "kiln/convolution.h"
#include "kiln/problem.h"
#include "oneapi/dnnl/dnnl.hpp"

namespace kiln::bench {
namespace {

using dnnl::memory;
using reference::kRoles;
using reference::kW;
using reference::kX;
using reference::kY;
using reference::Role;
using Descriptors = std::array<memory::desc, 3>;

memory::desc Describe(const Convolution& convolution, const Tensor& tensor,
                      Role role) {
  memory::dims lengths(tensor.lengths().begin(), tensor.lengths().end());
  memory::dims strides(tensor.strides().begin(), tensor.strides().end());
  if (role == kW) {
    // oneDNN's weights are [groups,] outputs, inputs, whether transposed or
    // not.
    const int64_t group_stride =
        (lengths[0] /= convolution.groups) * strides[0];
    if (convolution.transposed) {
      std::swap(lengths[0], lengths[1]);
      std::swap(strides[0], strides[1]);
    }
    if (convolution.groups > 1) {
      lengths.insert(lengths.begin(), convolution.groups);
      strides.insert(strides.begin(), group_stride);
    }
  }
  return {lengths, OneDnnType(tensor.type()), strides};
}

template <typename Forward, typename BackwardData, typename BackwardWeights>
dnnl::primitive_desc Choose(const dnnl::engine& engine,
                            dnnl::algorithm algorithm,
                            const Convolution& convolution,
                            const Descriptors& d) {
  const auto each_axis = [&](const Dims& values, int64_t change = 0) {
    memory::dims result;
    for (size_t i = 0; i < convolution.input.size(); ++i) {
      result.push_back(values[values.size() == 1 ? 0 : i] + change);
    }
    return result;
  };
  const memory::dims stride = each_axis(convolution.stride);
  const memory::dims gaps = each_axis(convolution.dilation, -1);
  const memory::dims pad = each_axis(convolution.pad);
  memory::dims pad_end = each_axis(
      convolution.pad_end.empty() ? convolution.pad : convolution.pad_end);
  for (size_t i = 0; i < pad_end.size(); ++i) {
    pad_end[i] -= each_axis(convolution.output_pad)[i];
  }

  const bool is_forward = convolution.direction == Direction::kForward;
  typename Forward::primitive_desc forward(
      engine,
      is_forward ? dnnl::prop_kind::forward_inference
                 : dnnl::prop_kind::forward_training,
      algorithm, d[kX], d[kW], d[kY], stride, gaps, pad, pad_end);
  if (is_forward) return forward;
  if (convolution.direction == Direction::kBackwardData) {
    return typename BackwardData::primitive_desc(engine, algorithm, d[kX],
                                                 d[kW], d[kY], stride, gaps,
                                                 pad, pad_end, forward);
  }
  return typename BackwardWeights::primitive_desc(engine, algorithm, d[kX],
                                                  d[kW], d[kY], stride, gaps,
                                                  pad, pad_end, forward);
}

OneDnnRun Prepare(const Convolution& convolution,
                  const reference::Operands& operands, Reorder reorder) {
  const dnnl::engine engine(dnnl::engine::kind::cpu, 0);
  Descriptors callers;
  Descriptors asked;
  for (const Role role : kRoles) {
    callers[role] = Describe(convolution, operands.tensor(role), role);
    const bool is_free = reorder == Reorder::kEverything ||
                         (reorder == Reorder::kWeights && role == kW);
    asked[role] = is_free ? memory::desc(callers[role].get_dims(),
                                         callers[role].get_data_type(),
                                         memory::format_tag::any)
                          : callers[role];
  }
  const dnnl::primitive_desc chosen =
      convolution.transposed
          ? Choose<dnnl::deconvolution_forward,
                   dnnl::deconvolution_backward_data,
                   dnnl::deconvolution_backward_weights>(
                engine, dnnl::algorithm::deconvolution_direct, convolution,
                asked)
          : Choose<dnnl::convolution_forward, dnnl::convolution_backward_data,
                   dnnl::convolution_backward_weights>(
                engine, dnnl::algorithm::convolution_direct, convolution,
                asked);

  const Role output = operands.output();
  const std::array ids = {
      output == kX ? DNNL_ARG_DIFF_SRC : DNNL_ARG_SRC,
      output == kW ? DNNL_ARG_DIFF_WEIGHTS : DNNL_ARG_WEIGHTS,
      output == kY ? DNNL_ARG_DST : DNNL_ARG_DIFF_DST};
  using Step = std::pair<dnnl::primitive, std::unordered_map<int, memory>>;
  std::vector<Step> steps;
  std::vector<Step> after;
  Step convolve = {dnnl::primitive(chosen), {}};
  for (const Role role : kRoles) {
    const memory given(callers[role], engine, operands.bytes(role).data());
    const memory::desc wanted =
        chosen.query_md(dnnl::query::exec_arg_md, ids[role]);
    const bool is_same = wanted == callers[role];
    const memory used = is_same ? given : memory(wanted, engine);
    convolve.second[ids[role]] = used;
    if (is_same) continue;
    const memory& from = role == output ? used : given;
    const memory& to = role == output ? given : used;
    (role == output ? after : steps)
        .push_back({dnnl::reorder(from, to),
                    {{DNNL_ARG_FROM, from}, {DNNL_ARG_TO, to}}});
  }
  steps.push_back(convolve);
  steps.insert(steps.end(), after.begin(), after.end());
  const auto runner = [&](const std::vector<Step>& list) {
    return [engine, list, stream = dnnl::stream(engine)]() mutable {
      for (const auto& [primitive, arguments] : list) {
        primitive.execute(stream, arguments);
      }
      stream.wait();
    };
  };
  return {runner(steps), runner({convolve}),
          absl::StrContains(chosen.impl_info_str(), "ref:")};
}

}  // namespace

absl::StatusOr<OneDnnRun> PrepareOneDnn(const Convolution& convolution,
                                        const reference::Operands& operands,
                                        Reorder reorder, int threads) {
  omp_set_num_threads(threads);
  try {
    return Prepare(convolution, operands, reorder);
  } catch (const dnnl::error& error) {
    return absl::UnimplementedError(error.what());
  }
}

}  // namespace kiln::bench
