// Convolutions with a bias and an activation: the single call, and fusion
// plans.

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <iterator>
#include <limits>
#include <optional>
#include <utility>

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

namespace kiln::c_api {
namespace {

// One for each channel, and one of y's whole shape, which is a residual.
constexpr size_t kMaxBiases = 2;

}  // namespace
}  // namespace kiln::c_api

// NOLINTBEGIN(readability-identifier-naming, misc-use-internal-linkage): the
// tags are MIOpen's.

struct miopenFusionOpDescriptor {
  // In the order in which a plan may have them.
  enum class Kind : uint8_t { kConvolution, kBias, kActivation };

  Kind kind;
  miopenConvolutionDescriptor conv = {};
  miopenTensorDescriptor tensor = {};  // The weights or the bias.
  miopenActivationMode_t mode = miopenActivationPASTHRU;
  size_t number = 0;  // Among the plan's operations of its kind.
};

struct miopenFusionPlanDescriptor {
  miopenTensorDescriptor x;
  // A deque never moves its elements, to which the caller holds pointers.
  std::deque<miopenFusionOpDescriptor> operations = {};
  std::optional<int> algorithm = {};  // By default, the fastest of all.
  bool is_compiled = false;
};

struct miopenOperatorArgs {
  const void* w = nullptr;
  float scale = 1;
  std::array<const void*, kiln::c_api::kMaxBiases> biases = {};  // By number.
  std::optional<miopenActivationDescriptor> activation;
};

// NOLINTEND(readability-identifier-naming, misc-use-internal-linkage)

namespace kiln::c_api {
namespace {

using Kind = miopenFusionOpDescriptor::Kind;

void Append(miopenFusionPlanDescriptor& plan,
            const miopenFusionOpDescriptor& operation,
            miopenFusionOpDescriptor_t& added) {
  const size_t number = std::ranges::count(plan.operations, operation.kind,
                                           &miopenFusionOpDescriptor::kind);
  added = &plan.operations.emplace_back(operation);
  added->number = number;
  plan.is_compiled = false;
}

// A type that no convolution takes passes here, and is refused with the rest of
// its layer.
bool CanFuse(DataType type) {
  return internal::TakesFusion(type) || !internal::InfoOf(type).is_operand;
}

absl::Status UnsupportedSequence() {
  return absl::NotFoundError(
      "Kiln fuses a convolution, then perhaps a bias for each channel and one "
      "of y's whole shape, then perhaps an activation");
}

bool IsSupportedSequence(const miopenFusionPlanDescriptor& plan) {
  const auto& operations = plan.operations;
  const auto is_too_many = [](const miopenFusionOpDescriptor& operation) {
    return operation.number >= (operation.kind == Kind::kBias ? kMaxBiases : 1);
  };
  return !operations.empty() && operations[0].kind == Kind::kConvolution &&
         std::ranges::is_sorted(operations, {},
                                &miopenFusionOpDescriptor::kind) &&
         std::ranges::none_of(operations, is_too_many);
}

// A fusion plan learns the layout of y only when it runs. Until then, y is
// taken to be like a bias of its whole shape, or else to have its channels
// first.
absl::StatusOr<miopenTensorDescriptor> GuessOutput(
    const miopenFusionPlanDescriptor& plan) {
  const miopenFusionOpDescriptor& convolution = plan.operations[0];
  absl::StatusOr<miopenTensorDescriptor> y =
      ForwardOutput(convolution.conv, plan.x, convolution.tensor);
  if (!y.ok()) return y;
  for (const miopenFusionOpDescriptor& operation : plan.operations) {
    const miopenTensorDescriptor& bias = operation.tensor;
    if (operation.kind == Kind::kBias && bias.type == y->type &&
        bias.rank == y->rank && bias.lengths == y->lengths) {
      return bias;
    }
  }
  return y;
}

// A fusion plan's convolution, and the part that each bias plays in a Fusion.
struct FusedLayer {
  Layer layer;
  const miopenFusionOpDescriptor* bias = nullptr;
  const miopenFusionOpDescriptor* residual = nullptr;
};

// A bias that MIOpen could add but a Fusion cannot is
// miopenStatusUnsupportedOp, on which callers run the operations one by one.
absl::Status AddBias(const miopenFusionOpDescriptor& operation,
                     FusedLayer& fused) {
  const miopenTensorDescriptor& bias = operation.tensor;
  const miopenTensorDescriptor& y = fused.layer.y;
  const bool is_per_channel = IsPerChannel(bias, y);
  if (bias.type != y.type || !(is_per_channel || Broadcasts(bias, y))) {
    return CheckBias(bias, y);
  }
  if (fused.bias == nullptr && is_per_channel && bias.IsPacked()) {
    fused.bias = &operation;
  } else if (fused.residual == nullptr && bias.IsLike(y)) {
    fused.residual = &operation;
  } else {
    return absl::NotFoundError(absl::StrCat(
        "a bias is ", bias.LengthsText(), " and y is ", y.LengthsText(),
        ", but Kiln fuses only one packed bias for each channel, and one with "
        "y's lengths and layout"));
  }
  return absl::OkStatus();
}

// Checks the operations. `y` is null until the plan runs.
absl::StatusOr<FusedLayer> ReadPlan(const miopenFusionPlanDescriptor& plan,
                                    const miopenTensorDescriptor* y = nullptr) {
  if (!IsSupportedSequence(plan)) return UnsupportedSequence();
  const absl::StatusOr<miopenTensorDescriptor> output =
      y != nullptr ? *y : GuessOutput(plan);
  if (!output.ok()) return output.status();
  if (const std::optional<DataType> type = KilnTypeOf(plan.x.type);
      plan.operations.size() > 1 && type.has_value() && !CanFuse(*type)) {
    return absl::NotFoundError(
        absl::StrCat(internal::Name(*type), " takes no bias or activation"));
  }
  const miopenFusionOpDescriptor& convolution = plan.operations[0];
  FusedLayer fused = {{static_cast<int>(Direction::kForward),
                       convolution.conv.geometry, plan.x, convolution.tensor,
                       *output, convolution.conv.fp16_alt_impl(),
                       convolution.conv.int8}};
  for (const miopenFusionOpDescriptor& operation : plan.operations) {
    if (operation.kind == Kind::kBias) {
      KILN_RETURN_IF_ERROR(AddBias(operation, fused));
    }
  }
  return fused;
}

absl::StatusOr<Plan> Choose(miopenHandle& handle,
                            const miopenFusionPlanDescriptor& plan,
                            std::optional<int> algorithm) {
  const absl::StatusOr<FusedLayer> fused = ReadPlan(plan);
  if (!fused.ok()) return fused.status();
  absl::StatusOr<Plan> chosen =
      handle.Choose(fused->layer, {.algorithm = algorithm});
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
  // MIOpen ignores the beta of a bias or an activation.
  if (kind == Kind::kConvolution ? Scalar(beta, 0) != 0 : Scalar(alpha) != 1) {
    return absl::UnimplementedError(
        "in a fusion plan, the convolution's beta must be 0, and the other "
        "alphas 1");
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
  const absl::StatusOr<FusedLayer> fused = ReadPlan(plan, &y_desc);
  if (!fused.ok()) return fused.status();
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
  for (const auto& [operation, data] :
       {std::pair(fused->bias, &fusion.bias),
        std::pair(fused->residual, &fusion.residual)}) {
    if (operation == nullptr) continue;
    *data = args.biases[operation->number];
    if (*data == nullptr) return BadParameter("args has no bias");
  }
  if (args.w == nullptr) return BadParameter("args has no weights");
  fusion.scale = args.scale;
  return handle.Convolve(
      fused->layer,
      {.algorithm = plan.algorithm, .workspace_limit = workspace.size},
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
        const kiln::Workspace lent =
            api::LentWorkspace(workspace, workspace_size);
        return handle->Convolve(
            api::LayerOf(kiln::Direction::kForward, conv, x_desc, w_desc,
                         y_desc),
            {.algorithm = algorithm, .workspace_limit = lent.size},
            kiln::Buffers::Forward(x, w, y), lent, fusion);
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
    api::Append(
        *plan,
        {.kind = api::Kind::kConvolution, .conv = *conv, .tensor = *w_desc},
        *op);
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
    if (op->number >= api::kMaxBiases) return api::UnsupportedSequence();
    args->biases[op->number] = bias;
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
                        api::LentWorkspace(workspace, workspace_size));
  });
}
