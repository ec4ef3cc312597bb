#include "bench/suites/onednn_operations.h"

#include <cmath>
#include <cstddef>
#include <string>
#include <unordered_map>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "bench/reference/fusion.h"
#include "bench/reference/operations/data.h"
#include "bench/reference/operations/exact.h"
#include "bench/reference/operations/spec.h"
#include "bench/suites/onednn_types.h"
#include "kiln/kiln.h"
#include "oneapi/dnnl/dnnl.hpp"

namespace kiln::bench {
namespace {

using dnnl::algorithm;
using dnnl::memory;
using dnnl::prop_kind;
using reference::OperationData;
using enum reference::OperationKind;
using Arguments = std::unordered_map<int, memory>;

class Preparer {
 public:
  explicit Preparer(OperationData& data) : data_(data), spec_(data.spec()) {}

  OneDnnOperation Prepare() const {
    if (spec_.kind == kPool || spec_.kind == kPoolBackward) return Pool();
    if (spec_.kind == kLocalResponseNorm) return LocalResponseNorm();
    return spec_.kind < kSoftmaxForward ? BatchNorm() : Softmax();
  }

 private:
  memory Of(const OperationData& data, const std::string& name) const {
    const Tensor& tensor = data.buffer(name).tensor;
    return {{memory::dims(tensor.lengths().begin(), tensor.lengths().end()),
             OneDnnType(tensor.type()),
             memory::dims(tensor.strides().begin(), tensor.strides().end())},
            engine_,
            data.buffer(name).memory.data()};
  }
  memory Of(const std::string& name) const { return Of(data_, name); }

  OneDnnOperation Bind(const dnnl::primitive_desc& chosen,
                       const Arguments& arguments) const {
    return {[engine = engine_, primitive = dnnl::primitive(chosen), arguments,
             stream = dnnl::stream(engine_)]() mutable {
              primitive.execute(stream, arguments);
              stream.wait();
            },
            [] {}, chosen.impl_info_str()};
  }

  OneDnnOperation Pool() const {
    const Pooling& pooling = spec_.pooling;
    const bool is_forward = spec_.kind == kPool;
    const memory x = Of(is_forward ? "x" : "dx");
    const memory y = Of(is_forward ? "y" : "dy");
    const auto axes = [&](const Dims& values) {
      memory::dims all(x.get_desc().get_ndims() - 2);
      for (size_t i = 0; i < all.size(); ++i) {
        all[i] = reference::OnAxis(values, i);
      }
      return all;
    };
    constexpr algorithm kKinds[] = {algorithm::pooling_max,
                                    algorithm::pooling_avg_exclude_padding,
                                    algorithm::pooling_avg_include_padding};
    const dnnl::pooling_forward::primitive_desc forward(
        engine_,
        is_forward ? prop_kind::forward_inference : prop_kind::forward_training,
        kKinds[pooling.kind], x.get_desc(), y.get_desc(), axes(pooling.stride),
        axes(pooling.window), axes({0}), axes(pooling.pad), axes(pooling.pad));
    if (is_forward) {
      return Bind(forward, {{DNNL_ARG_SRC, x}, {DNNL_ARG_DST, y}});
    }

    const memory indexes(forward.workspace_desc(), engine_);
    if (pooling.kind == Pooling::kMax) {
      reference::OperationSpec spec = {.kind = kPool, .pooling = pooling};
      const auto before =
          OperationData::Create(spec.AddTensors(spec_.outputs.at("dx")), {})
              .value();
      Bind(forward, {{DNNL_ARG_SRC, Of(before, "x")},
                     {DNNL_ARG_DST, Of(before, "y")},
                     {DNNL_ARG_WORKSPACE, indexes}})
          .run();
      const reference::ExactOutputs exact = reference::ExactOutputsOf(before);
      reference::Values found;
      for (const reference::Bounded& index : exact.at("indexes")) {
        found.push_back(index.value);
      }
      data_.Set("indexes", found);
    }
    return Bind(dnnl::pooling_backward::primitive_desc(
                    engine_, kKinds[pooling.kind], x.get_desc(), y.get_desc(),
                    axes(pooling.stride), axes(pooling.window), axes({0}),
                    axes(pooling.pad), axes(pooling.pad), forward),
                {{DNNL_ARG_DIFF_SRC, x},
                 {DNNL_ARG_DIFF_DST, y},
                 {DNNL_ARG_WORKSPACE, indexes}});
  }

  OneDnnOperation LocalResponseNorm() const {
    const auto [size, alpha, beta, k, across_channels] = spec_.response;
    return Bind(
        dnnl::lrn_forward::primitive_desc(
            engine_, prop_kind::forward_inference,
            across_channels ? algorithm::lrn_across_channels
                            : algorithm::lrn_within_channel,
            Of("x").get_desc(), Of("y").get_desc(), size, alpha, beta, k),
        {{DNNL_ARG_SRC, Of("x")}, {DNNL_ARG_DST, Of("y")}});
  }

  OneDnnOperation BatchNorm() const {
    const auto flags = dnnl::normalization_flags::use_scale |
                       dnnl::normalization_flags::use_shift;
    const memory x = Of("x");
    const float epsilon = spec_.norm.epsilon;
    const memory::dim channels = x.get_desc().get_dims()[1];
    const memory::desc list({channels}, memory::data_type::f32,
                            memory::format_tag::a);
    const auto listed = [&](const std::string& name) {
      return memory(list, engine_, data_.buffer(name).memory.data());
    };
    const bool infers = spec_.kind == kBatchNormInference;
    const dnnl::batch_normalization_forward::primitive_desc forward(
        engine_,
        infers ? prop_kind::forward_inference : prop_kind::forward_training,
        x.get_desc(), x.get_desc(), epsilon,
        infers ? flags | dnnl::normalization_flags::use_global_stats : flags);
    const memory variance = infers ? listed("variance") : memory(list, engine_);
    Arguments arguments = {{DNNL_ARG_SRC, x},
                           {DNNL_ARG_SCALE, listed("scale")},
                           {DNNL_ARG_MEAN, listed("mean")},
                           {DNNL_ARG_VARIANCE, variance}};
    if (spec_.kind != kBatchNormBackward) {
      arguments.insert(
          {{DNNL_ARG_DST, Of("y")}, {DNNL_ARG_SHIFT, listed("bias")}});
      OneDnnOperation operation = Bind(forward, arguments);
      if (infers) return operation;
      operation.finish = [=, inverse = listed("inverse_deviation")] {
        for (memory::dim i = 0; i < channels; ++i) {
          Floats(inverse)[i] = 1 / std::sqrt(Floats(variance)[i] + epsilon);
        }
      };
      return operation;
    }
    const reference::Values& inverse = data_.buffer("inverse_deviation").before;
    for (memory::dim i = 0; i < channels; ++i) {
      Floats(variance)[i] =
          static_cast<float>(1 / (inverse[i] * inverse[i]) - epsilon);
    }
    arguments.insert({{DNNL_ARG_DIFF_DST, Of("dy")},
                      {DNNL_ARG_DIFF_SRC, Of("dx")},
                      {DNNL_ARG_DIFF_SCALE, listed("dscale")},
                      {DNNL_ARG_DIFF_SHIFT, listed("dbias")}});
    return Bind(dnnl::batch_normalization_backward::primitive_desc(
                    engine_, prop_kind::backward, x.get_desc(), x.get_desc(),
                    x.get_desc(), epsilon, flags, forward),
                arguments);
  }

  OneDnnOperation Softmax() const {
    const algorithm kind = spec_.softmax.is_log ? algorithm::softmax_log
                                                : algorithm::softmax_accurate;
    const auto axis = static_cast<int>(spec_.softmax.dimensions[0]);
    const memory::desc shape = Of("y").get_desc();
    const bool is_forward = spec_.kind == kSoftmaxForward;
    const dnnl::softmax_forward::primitive_desc forward(
        engine_,
        is_forward ? prop_kind::forward_inference : prop_kind::forward_training,
        kind, shape, shape, axis);
    if (is_forward) {
      return Bind(forward, {{DNNL_ARG_SRC, Of("x")}, {DNNL_ARG_DST, Of("y")}});
    }
    return Bind(dnnl::softmax_backward::primitive_desc(
                    engine_, kind, shape, shape, shape, axis, forward),
                {{DNNL_ARG_DST, Of("y")},
                 {DNNL_ARG_DIFF_DST, Of("dy")},
                 {DNNL_ARG_DIFF_SRC, Of("dx")}});
  }

  static float* Floats(const memory& list) {
    return static_cast<float*>(list.get_data_handle());
  }

  OperationData& data_;
  const reference::OperationSpec& spec_;
  const dnnl::engine engine_ = {dnnl::engine::kind::cpu, 0};
};

}  // namespace

absl::StatusOr<OneDnnOperation> PrepareOneDnn(OperationData& data,
                                              int threads) {
  omp_set_num_threads(threads);
  try {
    return Preparer(data).Prepare();
  } catch (const dnnl::error& error) {
    return absl::UnimplementedError(error.what());
  }
}

}  // namespace kiln::bench
