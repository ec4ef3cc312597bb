#include "lib/pytorch/binding.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <new>
#include <string>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "kiln/hip_context.h"
#include "kiln/kiln.h"
#include "lib/client/backend.h"
#include "lib/client/cpu_backend.h"
#include "lib/client/plan_text.h"

namespace kiln::pytorch {

struct Pass {
  Convolution convolution;
  Plan plan;
};

namespace {

using client::Backend;

// Does `work` on the current back end, and returns the text of its error.
const char* Call(absl::FunctionRef<absl::Status(Backend&)> work) {
  thread_local std::string error;
  try {
    const absl::StatusOr<std::shared_ptr<Backend>> backend = CurrentBackend();
    const absl::Status status =
        backend.ok() ? work(**backend) : backend.status();
    if (status.ok()) return nullptr;
    error = std::string(status.message());
    return error.c_str();
  } catch (const std::bad_alloc&) {
    return "out of memory";
  }
}

absl::StatusOr<Target> TargetFor(const Backend& backend, const char* name) {
  if (name == nullptr) return backend.target();
  absl::StatusOr<Target> named = Target::Parse(name);
  if (!named.ok()) return named;
  if (named->is_gpu() != backend.target().is_gpu()) return backend.target();
  if (absl::Status runs = backend.CheckTarget(*named); !runs.ok()) return runs;
  return named;
}

Convolution ConvolutionOf(const PassDescription& pass) {
  const int64_t rank = pass.x.rank;
  const auto axes = [&](const int64_t* values) {
    return Dims(values, values + rank - 2);
  };
  const auto layout = [&](const TensorDescription& tensor) {
    return Dims(tensor.strides, tensor.strides + rank);
  };
  return {.direction = static_cast<Direction>(pass.direction),
          .type = static_cast<DataType>(pass.x.type),
          .batch = pass.x.lengths[0],
          .in_channels = pass.x.lengths[1],
          .out_channels = pass.y.lengths[1],
          .groups = pass.groups,
          .input = axes(pass.x.lengths + 2),
          .filter = axes(pass.w.lengths + 2),
          .stride = axes(pass.stride),
          .dilation = axes(pass.dilation),
          .pad = axes(pass.pad),
          .transposed = pass.transposed != 0,
          .output_pad = axes(pass.output_pad),
          .x_layout = layout(pass.x),
          .w_layout = layout(pass.w),
          .y_layout = layout(pass.y)};
}

bool HasLengths(const Tensor& tensor, const TensorDescription& description) {
  return std::equal(tensor.lengths().begin(), tensor.lengths().end(),
                    description.lengths);
}

absl::Status MakePass(Backend& backend, const PassDescription& description,
                      PassInfo& info) {
  const absl::StatusOr<Target> target = TargetFor(backend, description.target);
  if (!target.ok()) return target.status();
  const Convolution convolution = ConvolutionOf(description);
  const absl::StatusOr<Plan> plan =
      Plan::Create(convolution, *target,
                   {.workspace_limit = description.workspace_limit,
                    .winograd = static_cast<Winograd>(description.winograd),
                    .batch_invariant = description.batch_invariant != 0});
  if (!plan.ok()) return plan.status();
  if (!HasLengths(plan->problem().w(), description.w) ||
      !HasLengths(plan->problem().y(), description.y)) {
    return absl::InvalidArgumentError("the tensors do not fit each other");
  }
  if (absl::Status runs = backend.CheckRuns(*plan); !runs.ok()) return runs;

  info = {nullptr, plan->workspace_size(), 0, 0};
  if (!target->is_gpu() && convolution.direction == Direction::kForward) {
    info.prepared_size = backend.PreparedWeightsSize(*plan).value_or(0);
    info.packing = client::PackingOf(*plan);
  }
  info.pass = new Pass{convolution, *plan};
  return absl::OkStatus();
}

Buffers BuffersFor(Direction direction, const void* first, const void* second,
                   size_t prepared_size, void* output) {
  if (direction == Direction::kBackwardData) {
    return Buffers::BackwardData(first, second, output);
  }
  if (direction == Direction::kBackwardWeights) {
    return Buffers::BackwardWeights(first, second, output);
  }
  return prepared_size == 0
             ? Buffers::Forward(first, second, output)
             : Buffers::Forward(first, PreparedWeights{second, prepared_size},
                                output);
}

}  // namespace

OutputTensor TensorDescription::At(const void* data) const {
  if (data == nullptr) return {};
  return {const_cast<void*>(data), Dims(lengths, lengths + rank),
          static_cast<DataType>(type), Dims(strides, strides + rank)};
}

const char* RunOperation(void* workspace, Backend::Stream stream,
                         absl::FunctionRef<absl::StatusOr<Operation>()> make) {
  return Call([&](Backend& backend) {
    const absl::StatusOr<Operation> operation = make();
    if (!operation.ok()) return operation.status();
    const size_t size =
        workspace != nullptr ? HipContext::kOperationWorkspace : 0;
    return backend.Run(*operation, {workspace, size}, stream);
  });
}

const char* kilnTorchOpen(const char* target) {
  return Call(
      [&](Backend& backend) { return TargetFor(backend, target).status(); });
}

const char* kilnTorchPlan(const PassDescription* description, PassInfo* info) {
  return Call(
      [&](Backend& backend) { return MakePass(backend, *description, *info); });
}

const char* kilnTorchRun(const Pass* pass, const void* first,
                         const void* second, uint64_t prepared_size,
                         const void* bias, void* output, void* workspace,
                         Backend::Stream stream) {
  return Call([&](Backend& backend) {
    const Buffers buffers = BuffersFor(pass->convolution.direction, first,
                                       second, prepared_size, output);
    return backend.Run(pass->plan, buffers.With({.bias = bias}),
                       {workspace, pass->plan.workspace_size()}, stream);
  });
}

const char* kilnTorchPrepare(const Pass* pass, const void* w, void* prepared,
                             uint64_t prepared_size) {
  return Call([&](Backend& backend) {
    return backend
        .PrepareWeights(pass->plan, w, prepared, prepared_size, nullptr)
        .status();
  });
}

const char* kilnTorchBiasGradient(const TensorDescription* description,
                                  const void* dy, void* db, void* workspace,
                                  Backend::Stream stream) {
  return RunOperation(workspace, stream, [&] {
    const InputTensor summed = description->At(dy);
    return Operation::Reduce({}, summed,
                             {db, {1, summed.lengths[1]}, summed.type});
  });
}

const char* kilnTorchCommand(const Pass* pass, const char** command) {
  return Call([&](Backend& /*backend*/) {
    thread_local std::string text;
    text = client::CommandText(pass->convolution, pass->plan.problem());
    *command = text.c_str();
    return absl::OkStatus();
  });
}

void kilnTorchDelete(Pass* pass) { delete pass; }

}  // namespace kiln::pytorch
