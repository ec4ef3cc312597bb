// Convolutions with a bias and an activation: the single call, and fusion
// plans.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <iterator>
#include <limits>
#include <optional>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "kiln/buffers.h"
#include "kiln/convolution.h"
#include "kiln/data_type.h"
#include "kiln/fusion.h"
#include "kiln/internal/type_table.h"
#include "kiln/plan.h"
#include "lib/miopen/convolution/directions.h"
#include "lib/miopen/descriptors/data_types.h"
#include "lib/miopen/descriptors/descriptors.h"
#include "lib/miopen/descriptors/layer.h"
#include "lib/miopen/handle/call.h"
#include "lib/miopen/handle/handle.h"
#include "miopen/miopen.h"

// NOLINTBEGIN(readability-identifier-naming, misc-use-internal-linkage): the
// tags are MIOpen's.

struct miopenFusionOpDescriptor {
  // In the order in which a plan may have them.
  enum class Kind : uint8_t { kConvolution, kBias, kActivation };

  Kind kind;
  kiln::c_api::Geometry geometry = {};
  miopenTensorDescriptor tensor = {};  // The weights or the bias.
  miopenActivationMode_t mode = miopenActivationPASTHRU;
};

struct miopenFusionPlanDescriptor {
  miopenTensorDescriptor x;
  // A deque never moves its elements, to which the caller holds pointers.
  std::deque<miopenFusionOpDescriptor> operations = {};
  // No plan has the algorithm -1, so by default the fastest of all is chosen.
  int algorithm = -1;
  bool is_compiled = false;
};

// A plan has at most one operation of each kind.
struct miopenOperatorArgs {
  const void* w = nullptr;
  float scale = 1;
  const void* bias = nullptr;
  std::optional<miopenActivationDescriptor> activation;
};

// NOLINTEND(readability-identifier-naming, misc-use-internal-linkage)

namespace kiln::c_api {
namespace {

using Kind = miopenFusionOpDescriptor::Kind;

void Append(miopenFusionPlanDescriptor& plan,
            const miopenFusionOpDescriptor& operation,
            miopenFusionOpDescriptor_t& added) {
  added = &plan.operations.emplace_back(operation);
  plan.is_compiled = false;
}

// A type that no convolution takes passes here, and is refused with the rest of
// its layer.
bool CanFuse(DataType type) {
  return internal::TakesFusion(type) || !internal::InfoOf(type).is_operand;
}

// Checks the operations, and gives their convolution. A fusion plan learns the
// layout of y only when it runs; with a null `y`, channels come first.
absl::StatusOr<Layer> LayerOf(const miopenFusionPlanDescriptor& plan,
                              const miopenTensorDescriptor* y = nullptr) {
  const auto& operations = plan.operations;
  const auto is_out_of_order = [](const auto& a, const auto& b) {
    return a.kind >= b.kind;
  };
  if (operations.empty() || operations[0].kind != Kind::kConvolution ||
      std::ranges::adjacent_find(operations, is_out_of_order) !=
          operations.end()) {
    return absl::NotFoundError(
        "Kiln fuses a convolution, then perhaps a bias, then perhaps an "
        "activation");
  }
  const miopenFusionOpDescriptor& convolution = operations[0];
  const absl::StatusOr<miopenTensorDescriptor> output =
      y != nullptr
          ? *y
          : ForwardOutput(convolution.geometry, plan.x, convolution.tensor);
  if (!output.ok()) return output.status();
  if (const std::optional<DataType> type = KilnTypeOf(plan.x.type);
      operations.size() > 1 && type.has_value() && !CanFuse(*type)) {
    return absl::NotFoundError(
        absl::StrCat(internal::Name(*type), " takes no bias or activation"));
  }
  if (operations.size() > 1 && operations[1].kind == Kind::kBias) {
    KILN_RETURN_IF_ERROR(CheckBias(operations[1].tensor, *output));
  }
  return Layer{static_cast<int>(Direction::kForward), convolution.geometry,
               plan.x, convolution.tensor, *output};
}

absl::StatusOr<Plan> Choose(miopenHandle& handle,
                            const miopenFusionPlanDescriptor& plan,
                            int algorithm) {
  const absl::StatusOr<Layer> layer = LayerOf(plan);
  if (!layer.ok()) return layer.status();
  absl::StatusOr<Plan> chosen = handle.Choose(*layer, {.algorithm = algorithm});
  // What Kiln lacks is miopenStatusUnsupportedOp in a fusion plan.
  if (absl::IsUnimplemented(chosen.status())) {
    return absl::NotFoundError(chosen.status().message());
  }
  return chosen;
}

absl::Status CheckArguments(const miopenFusionOpDescriptor& operation,
                            Kind kind, const void* alpha, const void* beta) {
  if (operation.kind != kind) {
    return BadParameter("op is another kind of operation");
  }
  if ((kind != Kind::kConvolution && Scalar(alpha) != 1) ||
      Scalar(beta, 0) != 0) {
    return absl::UnimplementedError(
        "in a fusion plan, only the convolution's alpha can scale");
  }
  return absl::OkStatus();
}

absl::Status Execute(miopenHandle& handle,
                     const miopenFusionPlanDescriptor& plan,
                     const miopenTensorDescriptor& x_desc, const void* x,
                     const miopenTensorDescriptor& y_desc, void* y,
                     const miopenOperatorArgs& args,
                     const Workspace& workspace) {
  if (!plan.is_compiled) return BadParameter("the plan has not been compiled");
  if (!x_desc.IsLike(plan.x)) {
    return BadParameter("x is not the plan's, which is ", plan.x.LengthsText());
  }
  const absl::StatusOr<Layer> layer = LayerOf(plan, &y_desc);
  if (!layer.ok()) return layer.status();
  Fusion fusion;
  if (const auto& last = plan.operations.back();
      last.kind == Kind::kActivation) {
    if (!args.activation.has_value()) {
      return BadParameter("args has nothing for the activation");
    }
    miopenActivationDescriptor activation = *args.activation;
    activation.mode = last.mode;
    fusion = activation.ToFusion();
  }
  if (plan.operations.size() > 1 && plan.operations[1].kind == Kind::kBias) {
    if (args.bias == nullptr) return BadParameter("args has no bias");
    fusion.bias = args.bias;
  }
  if (args.w == nullptr) return BadParameter("args has no weights");
  fusion.scale = args.scale;
  return handle.Convolve(
      *layer, {.algorithm = plan.algorithm, .workspace_limit = workspace.size},
      Buffers::Forward(x, args.w, y), workspace, fusion);
}

}  // namespace
}  // namespace kiln::c_api

namespace api = kiln::c_api;

miopenStatus_t miopenConvolutionBiasActivationForward(
    miopenHandle_t handle, const void* alpha1, miopenTensorDescriptor_t x_desc,
    const void* x, miopenTensorDescriptor_t w_desc, const void* w,
    miopenConvolutionDescriptor_t conv, miopenConvFwdAlgorithm_t algorithm,
    void* workspace, size_t workspace_size, const void* alpha2,
    miopenTensorDescriptor_t z_desc, const void* z,
    miopenTensorDescriptor_t bias_desc, const void* bias,
    miopenActivationDescriptor_t activation, miopenTensorDescriptor_t y_desc,
    void* y) {
  return KILN_CALL(handle, x_desc, x, w_desc, w, conv, z_desc, bias_desc, bias,
                   activation, y_desc, y)
      .Do([&] {
        KILN_RETURN_IF_ERROR(api::CheckBias(*bias_desc, *y_desc));
        kiln::Fusion fusion = activation->ToFusion();
        fusion.scale = api::Scalar(alpha1);
        fusion.residual_scale = api::Scalar(alpha2);
        fusion.bias = bias;
        if (fusion.residual_scale != 0) {
          if (z == nullptr) {
            return api::BadParameter("z is null, but alpha2 is not 0");
          }
          if (z_desc->type != y_desc->type ||
              z_desc->lengths != y_desc->lengths) {
            return api::BadParameter("z and y differ in type or size");
          }
          if (!z_desc->IsLike(*y_desc)) {
            return absl::UnimplementedError("z and y differ in layout");
          }
          fusion.residual = z;
        }
        return handle->Convolve(
            api::LayerOf(kiln::Direction::kForward, conv, x_desc, w_desc,
                         y_desc),
            {.algorithm = algorithm, .workspace_limit = workspace_size},
            kiln::Buffers::Forward(x, w, y), {workspace, workspace_size},
            fusion);
      });
}

miopenStatus_t miopenCreateFusionPlan(miopenFusionPlanDescriptor_t* plan,
                                      miopenFusionDirection_t direction,
                                      miopenTensorDescriptor_t x_desc) {
  return KILN_CALL(plan, x_desc).Do([&] {
    KILN_RETURN_IF_ERROR(
        api::CheckBetween("direction", direction, 0, miopenHorizontalFusion));
    if (direction == miopenHorizontalFusion) {
      return absl::UnimplementedError("Kiln fuses only vertically");
    }
    *plan = new miopenFusionPlanDescriptor{*x_desc};
    return absl::OkStatus();
  });
}

miopenStatus_t miopenDestroyFusionPlan(miopenFusionPlanDescriptor_t plan) {
  delete plan;
  return miopenStatusSuccess;
}

miopenStatus_t miopenCreateOpConvForward(miopenFusionPlanDescriptor_t plan,
                                         miopenFusionOpDescriptor_t* op,
                                         miopenConvolutionDescriptor_t conv,
                                         miopenTensorDescriptor_t w_desc) {
  return KILN_CALL(plan, op, conv, w_desc).Do([&] {
    api::Append(*plan, {api::Kind::kConvolution, conv->geometry, *w_desc}, *op);
  });
}

miopenStatus_t miopenCreateOpBiasForward(miopenFusionPlanDescriptor_t plan,
                                         miopenFusionOpDescriptor_t* op,
                                         miopenTensorDescriptor_t bias_desc) {
  return KILN_CALL(plan, op, bias_desc).Do([&] {
    api::Append(*plan, {.kind = api::Kind::kBias, .tensor = *bias_desc}, *op);
  });
}

miopenStatus_t miopenCreateOpActivationForward(
    miopenFusionPlanDescriptor_t plan, miopenFusionOpDescriptor_t* op,
    miopenActivationMode_t mode) {
  return KILN_CALL(plan, op).Do([&] {
    KILN_RETURN_IF_ERROR(
        api::CheckBetween("mode", mode, 0, miopenActivationCLAMP));
    api::Append(*plan, {.kind = api::Kind::kActivation, .mode = mode}, *op);
    return absl::OkStatus();
  });
}

miopenStatus_t miopenFusionPlanGetOp(miopenFusionPlanDescriptor_t plan,
                                     int index,
                                     miopenFusionOpDescriptor_t* op) {
  return KILN_CALL(plan, op).Do([&] {
    KILN_RETURN_IF_ERROR(
        api::CheckBetween("index", index, 0, std::ssize(plan->operations) - 1));
    *op = &plan->operations[index];
    return absl::OkStatus();
  });
}

miopenStatus_t miopenCompileFusionPlan(miopenHandle_t handle,
                                       miopenFusionPlanDescriptor_t plan) {
  return KILN_CALL(handle, plan).Do([&] {
    KILN_RETURN_IF_ERROR(api::Choose(*handle, *plan, plan->algorithm).status());
    plan->is_compiled = true;
    return absl::OkStatus();
  });
}

miopenStatus_t miopenFusionPlanGetWorkSpaceSize(
    miopenHandle_t handle, miopenFusionPlanDescriptor_t plan, size_t* bytes,
    miopenConvFwdAlgorithm_t algorithm) {
  if (bytes != nullptr) *bytes = 0;
  return KILN_CALL(handle, plan, bytes).Do([&] {
    const absl::StatusOr<kiln::Plan> chosen =
        api::Choose(*handle, *plan, algorithm);
    if (chosen.ok()) *bytes = chosen->workspace_size();
    return chosen.status();
  });
}

// With no handle there is no target, so this lists only the implicit GEMM,
// which every target has.
miopenStatus_t miopenFusionPlanConvolutionGetAlgo(
    miopenFusionPlanDescriptor_t plan, int capacity, int* count,
    miopenConvFwdAlgorithm_t* algorithms) {
  return KILN_CALL(plan, count, algorithms).Do([&] {
    KILN_RETURN_IF_ERROR(api::CheckBetween("capacity", capacity, 1,
                                           std::numeric_limits<int>::max()));
    *count = 1;
    algorithms[0] = miopenConvolutionFwdAlgoImplicitGEMM;
    return absl::OkStatus();
  });
}

miopenStatus_t miopenFusionPlanConvolutionSetAlgo(
    miopenFusionPlanDescriptor_t plan, miopenConvFwdAlgorithm_t algorithm) {
  return KILN_CALL(plan).Do([&] { plan->algorithm = algorithm; });
}

miopenStatus_t miopenCreateOperatorArgs(miopenOperatorArgs_t* args) {
  return KILN_CALL(args).Do([&] { *args = new miopenOperatorArgs; });
}

miopenStatus_t miopenDestroyOperatorArgs(miopenOperatorArgs_t args) {
  delete args;
  return miopenStatusSuccess;
}

miopenStatus_t miopenSetOpArgsConvForward(miopenOperatorArgs_t args,
                                          miopenFusionOpDescriptor_t op,
                                          const void* alpha, const void* beta,
                                          const void* w) {
  return KILN_CALL(args, op).Do([&] {
    KILN_RETURN_IF_ERROR(
        api::CheckArguments(*op, api::Kind::kConvolution, alpha, beta));
    args->w = w;
    args->scale = api::Scalar(alpha);
    return absl::OkStatus();
  });
}

miopenStatus_t miopenSetOpArgsBiasForward(miopenOperatorArgs_t args,
                                          miopenFusionOpDescriptor_t op,
                                          const void* alpha, const void* beta,
                                          const void* bias) {
  return KILN_CALL(args, op).Do([&] {
    KILN_RETURN_IF_ERROR(
        api::CheckArguments(*op, api::Kind::kBias, alpha, beta));
    args->bias = bias;
    return absl::OkStatus();
  });
}

miopenStatus_t miopenSetOpArgsActivForward(miopenOperatorArgs_t args,
                                           miopenFusionOpDescriptor_t op,
                                           const void* alpha, const void* beta,
                                           double a, double b, double g) {
  return KILN_CALL(args, op).Do([&] {
    KILN_RETURN_IF_ERROR(
        api::CheckArguments(*op, api::Kind::kActivation, alpha, beta));
    args->activation = {op->mode, a, b, g};
    return absl::OkStatus();
  });
}

miopenStatus_t miopenExecuteFusionPlan(miopenHandle_t handle,
                                       miopenFusionPlanDescriptor_t plan,
                                       miopenTensorDescriptor_t x_desc,
                                       const void* x,
                                       miopenTensorDescriptor_t y_desc, void* y,
                                       miopenOperatorArgs_t args) {
  return KILN_CALL(handle, plan, x_desc, x, y_desc, y, args).Do([&] {
    return api::Execute(*handle, *plan, *x_desc, x, *y_desc, y, *args, {});
  });
}

miopenStatus_t miopenExecuteFusionPlan_v2(
    miopenHandle_t handle, miopenFusionPlanDescriptor_t plan,
    miopenTensorDescriptor_t x_desc, const void* x,
    miopenTensorDescriptor_t y_desc, void* y, miopenOperatorArgs_t args,
    void* workspace, size_t workspace_size) {
  return KILN_CALL(handle, plan, x_desc, x, y_desc, y, args).Do([&] {
    return api::Execute(*handle, *plan, *x_desc, x, *y_desc, y, *args,
                        {workspace, workspace_size});
  });
}
