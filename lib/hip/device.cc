#include "lib/hip/device.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <memory>
#include <new>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <utility>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "kernels/check.h"
#include "kernels/gpu/architecture.h"
#include "kernels/gpu/family.h"
#include "kernels/gpu/kernels.h"
#include "kiln/buffers.h"
#include "kiln/convolution.h"
#include "kiln/internal/traversal.h"
#include "kiln/internal/type_table.h"
#include "kiln/operation.h"
#include "kiln/plan.h"
#include "kiln/target.h"
#include "lib/core/access.h"
#include "lib/core/arguments.h"
#include "lib/gpu/gpu_solver.h"
#include "lib/hip/api.h"
#include "lib/hip/code_objects.h"
#include "lib/ops/on_gpu.h"

namespace kiln::internal {
namespace {

// An error that says `problem`, and then lists the targets and the types
// that this build has kernels for.
absl::Status Lacking(std::string_view problem) {
  const auto code_objects = BuiltCodeObjects();
  std::string text = absl::StrCat(problem, "; this build has kernels");
  std::string_view separator = " for ";
  for (const CodeObject& code : code_objects) {
    // Every target has the same types, so this names each once.
    if (code.type != code_objects[0].type) continue;
    absl::StrAppend(&text, std::exchange(separator, ", "), code.target);
  }
  separator = " (--//:gpu_targets) in ";
  for (const TypeInfo& info : kTypes) {
    if (info.is_operand &&
        std::ranges::count(code_objects, info.type, &CodeObject::type) > 0) {
      absl::StrAppend(&text, std::exchange(separator, ", "), info.name);
    }
  }
  return absl::FailedPreconditionError(text + " (--//:gpu_types)");
}

// The target whose code objects an architecture takes: its own if they were
// built, or else its family's generic ones. It is empty if there are neither.
std::string_view BuiltTargetFor(const gpu::Architecture& architecture) {
  for (const std::string_view target :
       {std::string_view(architecture.name),
        gpu::GenericTarget(architecture.family)}) {
    if (std::ranges::count(BuiltCodeObjects(), target, &CodeObject::target) >
        0) {
      return target;
    }
  }
  return {};
}

// Adds the likely cause to a failure to load generic code objects.
absl::Status WithAdviceOnGenericTargets(const absl::Status& failure,
                                        const Target& target) {
  return absl::Status(
      failure.code(),
      absl::StrCat(
          failure.message(), "; this build's kernels for ",
          target.architecture(),
          " are generic ones, which need HIP 6.4 or later; use a newer "
          "HIP, or build with --//:gpu_targets=",
          target.architecture()));
}

absl::StatusOr<Target> TargetOf(int number) {
  hip::DeviceProperties properties = {};
  int units = 0;
  absl::Status status = CheckHip(hip::GetDeviceProperties(&properties, number),
                                 "hipGetDeviceProperties");
  if (!status.ok()) return status;
  status = CheckHip(hip::DeviceGetAttribute(
                        &units, hip::Attribute::kMultiprocessorCount, number),
                    "hipDeviceGetAttribute");
  if (!status.ok()) return status;

  // In a name such as "gfx90a:sramecc+:xnack-", the features can be dropped,
  // since the code objects suit any setting of them.
  std::string_view name(properties.architecture,
                        std::size(properties.architecture));
  name = name.substr(0, std::min(name.find(':'), name.find('\0')));
  const gpu::Architecture* const architecture = gpu::FindArchitecture(name);
  if (architecture == nullptr || BuiltTargetFor(*architecture).empty()) {
    return Lacking(
        absl::StrCat("device ", number, " is a ", absl::CHexEscape(name)));
  }
  // RDNA reports pairs of CUs, unless the runtime has been told otherwise. So a
  // count of at most half the architecture's largest is taken to be pairs: 48
  // on a gfx1100 means 96 CUs.
  if (!gpu::IsCdna(architecture->family) &&
      units <= architecture->compute_units / 2) {
    units *= 2;
  }
  return Target::Parse(absl::StrCat(name, "@", units));
}

// Makes a device current for the time of `work`. HIP loads modules only on the
// current device, and its newer versions also launch kernels only there.
absl::Status OnDevice(int number, absl::FunctionRef<absl::Status()> work) {
  int current = 0;
  absl::Status status = CheckHip(hip::GetDevice(&current), "hipGetDevice");
  if (!status.ok()) return status;
  if (current == number) return work();
  status = CheckHip(hip::SetDevice(number), "hipSetDevice");
  if (!status.ok()) return status;
  status = work();
  status.Update(CheckHip(hip::SetDevice(current), "hipSetDevice"));
  return status;
}

}  // namespace

absl::Status CheckHip(hip::Error error, std::string_view call) {
  if (error == hip::Error::kSuccess) return absl::OkStatus();
  return absl::Status(
      error == hip::Error::kOutOfMemory ? absl::StatusCode::kResourceExhausted
                                        : absl::StatusCode::kInternal,
      absl::StrCat(call, " failed with ", hip::GetErrorName(error), " (",
                   static_cast<int>(error), ")"));
}

absl::StatusOr<int> HipDevice::Find(std::optional<int> number) {
  int count = 0;
  const hip::Error error = hip::GetDeviceCount(&count);
  if (error == hip::Error::kNoDevice ||
      (error == hip::Error::kSuccess && count == 0)) {
    return Lacking(
        "HIP finds no AMD GPU (are /dev/kfd and /dev/dri accessible, "
        "and is this HIP new enough for the GPU?)");
  }
  absl::Status status = CheckHip(error, "hipGetDeviceCount");
  int found = number.value_or(0);
  if (status.ok() && !number.has_value()) {
    status = CheckHip(hip::GetDevice(&found), "hipGetDevice");
  }
  if (!status.ok()) return status;
  if (found < 0 || found >= count) {
    return absl::InvalidArgumentError(absl::StrCat(
        "device is ", found, ", but HIP's are numbered from 0 to ", count - 1));
  }
  return found;
}

absl::StatusOr<std::unique_ptr<HipDevice>> HipDevice::Open(
    std::optional<int> number) {
  const absl::StatusOr<int> found = Find(number);
  if (!found.ok()) return found.status();
  const absl::StatusOr<Target> target = TargetOf(*found);
  if (!target.ok()) return target.status();
  std::unique_ptr<HipDevice> device(new (std::nothrow)
                                        HipDevice(*found, *target));
  if (device == nullptr) return absl::ResourceExhaustedError("out of memory");
  const std::string_view built = BuiltTargetFor(Access::GpuOf(*target));
  absl::Status status = OnDevice(*found, [&] {
    absl::Status loaded;
    for (const CodeObject& code_object : BuiltCodeObjects()) {
      if (loaded.ok() && code_object.target == built) {
        loaded = device->Load(code_object);
      }
    }
    const bool is_generic = built != target->architecture();
    return is_generic && absl::IsInternal(loaded)
               ? WithAdviceOnGenericTargets(loaded, *target)
               : loaded;
  });
  if (!status.ok()) return status;
  return device;
}

HipDevice::~HipDevice() {
  for (Module& module : modules_) {
    if (module.handle != nullptr &&
        hip::ModuleUnload(module.handle) != hip::Error::kSuccess) {
      // There is nobody to tell, and HIP may still read the image.
      std::ignore = module.image.release();
    }
  }
}

absl::Status HipDevice::Load(const CodeObject& code_object) {
  Module& module = modules_[IndexOf(code_object.type)];
  module.image.reset(
      new (std::nothrow) char[code_object.end - code_object.begin]);
  if (module.image == nullptr) {
    return absl::ResourceExhaustedError("out of memory for a code object");
  }
  std::copy(code_object.begin, code_object.end, module.image.get());
  hip::Module handle = nullptr;
  absl::Status status = CheckHip(
      hip::ModuleLoadData(&handle, module.image.get()), "hipModuleLoadData");
  if (!status.ok()) return status;
  module.handle = handle;
  for (const gpu::Kernel& kernel : gpu::KernelsOf(code_object.type)) {
    status =
        CheckHip(hip::ModuleGetFunction(&functions_[&kernel - gpu::kKernels],
                                        handle, kernel.name),
                 "hipModuleGetFunction");
    if (!status.ok()) break;
  }
  return status;
}

absl::Status HipDevice::CheckTarget(const Target& target) const {
  if (target.architecture() == target_.architecture()) return absl::OkStatus();
  return absl::FailedPreconditionError(
      absl::StrCat("the target is ", target.architecture(), ", but device ",
                   number_, " is a ", target_.architecture()));
}

absl::Status HipDevice::CheckRuns(const Plan& plan) const {
  if (absl::Status fits = CheckTarget(plan.target()); !fits.ok()) return fits;
  const DataType type = Access::ShapeOf(plan.problem()).type;
  if (modules_[IndexOf(type)].handle == nullptr) {
    return Lacking(absl::StrCat("the tensors are in ", Name(type)));
  }
  return absl::OkStatus();
}

absl::Status HipDevice::Run(const Plan& plan, const Buffers& buffers,
                            const Workspace& workspace,
                            hip::Stream stream) const {
  if (absl::Status runs = CheckRuns(plan); !runs.ok()) return runs;
  const absl::StatusOr<Arguments> arguments =
      CheckArguments(plan, buffers, workspace);
  if (!arguments.ok()) return arguments.status();
  // The bytes are on the device, so their count is all that can be checked.
  if (const std::optional<size_t> size = Access::PreparedSizeOf(buffers);
      size.has_value() && std::cmp_not_equal(*size, PreparedSizeOnGpu(plan))) {
    return absl::InvalidArgumentError(
        "the weights were not prepared for this plan");
  }
  return EnqueueAll(
      [&](LaunchVisitor visit) {
        return ForEachLaunch(plan, *arguments, visit);
      },
      stream);
}

absl::Status HipDevice::Run(const Operation& operation,
                            const Workspace& workspace,
                            hip::Stream stream) const {
  return EnqueueAll(
      [&](LaunchVisitor visit) {
        if (const Sweep* sweep = Access::SweepOf(operation)) {
          return ForEachLaunch(*sweep, workspace, visit);
        }
        const Stencil* const stencil = Access::StencilOf(operation);
        return stencil != nullptr ? ForEachLaunch(*stencil, visit)
                                  : absl::OkStatus();
      },
      stream);
}

absl::StatusOr<size_t> HipDevice::PreparedWeightsSize(const Plan& plan) {
  if (!plan.target().is_gpu() ||
      plan.problem().direction() == Direction::kBackwardWeights) {
    return absl::UnimplementedError(
        "a HipContext prepares weights only for forward and backward data on a "
        "GPU");
  }
  return PreparedSizeOnGpu(plan);
}

absl::StatusOr<PreparedWeights> HipDevice::PrepareWeights(
    const Plan& plan, const void* w, void* buffer, size_t size,
    hip::Stream stream) const {
  if (absl::Status runs = CheckRuns(plan); !runs.ok()) return runs;
  const absl::StatusOr<size_t> needed = PreparedWeightsSize(plan);
  if (!needed.ok()) return needed.status();
  absl::Status status = CheckPreparation(plan, w, buffer, size, *needed);
  if (!status.ok()) return status;
  if (*needed == 0) return PreparedWeights{w, 0};
  status = EnqueueAll(
      [&](LaunchVisitor visit) {
        return GpuSolverOf(plan).ForEachPreparingLaunch(
            RequestOf(plan), Access::ChoiceOf(plan).config, w,
            reinterpret_cast<uintptr_t>(buffer), visit);
      },
      stream);
  if (!status.ok()) return status;
  return PreparedWeights{buffer, *needed};
}

absl::StatusOr<float> HipDevice::Time(
    hip::Stream stream, absl::FunctionRef<absl::Status()> work) const {
  float milliseconds = 0;
  absl::Status timed = OnDevice(number_, [&] {
    std::array<hip::Event, 2> events = {};
    const auto& [start, stop] = events;
    absl::Status status;
    for (hip::Event& event : events) {
      if (status.ok()) {
        status = CheckHip(hip::EventCreate(&event), "hipEventCreate");
      }
    }
    if (status.ok()) {
      status = CheckHip(hip::EventRecord(start, stream), "hipEventRecord");
    }
    if (status.ok()) status = work();
    if (status.ok()) {
      status = CheckHip(hip::EventRecord(stop, stream), "hipEventRecord");
    }
    if (status.ok()) {
      status = CheckHip(hip::EventSynchronize(stop), "hipEventSynchronize");
    }
    if (status.ok()) {
      status = CheckHip(hip::EventElapsedTime(&milliseconds, start, stop),
                        "hipEventElapsedTime");
    }
    for (hip::Event event : events) {
      if (event != nullptr) {
        status.Update(CheckHip(hip::EventDestroy(event), "hipEventDestroy"));
      }
    }
    return status;
  });
  if (!timed.ok()) return timed;
  return milliseconds;
}

absl::Status HipDevice::EnqueueAll(
    absl::FunctionRef<absl::Status(LaunchVisitor)> list,
    hip::Stream stream) const {
  return OnDevice(number_, [&] {
    return list([&](const Launch& launch) { return Enqueue(launch, stream); });
  });
}

absl::Status HipDevice::Enqueue(const Launch& launch,
                                hip::Stream stream) const {
  KILN_DCHECK(functions_[launch.kernel - gpu::kKernels] != nullptr);
  // The arguments go as one block of bytes. HIP copies it before it returns,
  // even while a graph is being captured, so it may be on the caller's stack.
  const gpu::Kernel::Needs needs =
      launch.kernel->NeedsOn(Access::GpuOf(target_).family);
  size_t bytes = needs.argument_bytes;
  void* extra[] = {std::bit_cast<void*>(hip::kLaunchBuffer),
                   const_cast<void*>(launch.arguments),
                   std::bit_cast<void*>(hip::kLaunchBufferSize), &bytes,
                   std::bit_cast<void*>(hip::kLaunchEnd)};
  const int threads = needs.threads;
  return CheckHip(
      hip::ModuleLaunchKernel(functions_[launch.kernel - gpu::kKernels],
                              launch.grid[0], launch.grid[1], launch.grid[2],
                              threads, 1, 1, 0, stream, nullptr, extra),
      "hipModuleLaunchKernel");
}

}  // namespace kiln::internal
