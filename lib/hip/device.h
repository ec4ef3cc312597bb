#ifndef KILN_LIB_HIP_DEVICE_H_
#define KILN_LIB_HIP_DEVICE_H_

#include <array>
#include <cstddef>
#include <memory>
#include <optional>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "kernels/gpu/kernels.h"
#include "kiln/buffers.h"
#include "kiln/internal/type_table.h"
#include "kiln/operation.h"
#include "kiln/plan.h"
#include "kiln/target.h"
#include "lib/gpu/gpu_solver.h"
#include "lib/hip/api.h"
#include "lib/hip/code_objects.h"

namespace kiln::internal {

// Turns the result of a HIP call into a status that names the call and the
// error.
absl::Status CheckHip(hip::Error error, std::string_view call);

// A GPU with its kernels loaded: what a HipContext and the HIP back end hold.
// It never changes once it is open, so threads can share it.
class HipDevice {
 public:
  // Gives `number` if HIP has such a device, or without one the current
  // device's.
  static absl::StatusOr<int> Find(std::optional<int> number);

  // Finds the device, and loads all of this build's kernels for it.
  static absl::StatusOr<std::unique_ptr<HipDevice>> Open(
      std::optional<int> number);

  HipDevice(const HipDevice&) = delete;
  HipDevice& operator=(const HipDevice&) = delete;
  ~HipDevice();

  int number() const { return number_; }
  const Target& target() const { return target_; }

  // A target must have the device's architecture. A plan must also be in a type
  // whose kernels are in this build.
  absl::Status CheckTarget(const Target& target) const;
  absl::Status CheckRuns(const Plan& plan) const;

  // As HipContext::Run.
  absl::Status Run(const Plan& plan, const Buffers& buffers,
                   const Workspace& workspace, hip::Stream stream) const;
  absl::Status Run(const Operation& operation, const Workspace& workspace,
                   hip::Stream stream) const;

  // As HipContext's functions of these names.
  static absl::StatusOr<size_t> PreparedWeightsSize(const Plan& plan);
  absl::StatusOr<PreparedWeights> PrepareWeights(const Plan& plan,
                                                 const void* w, void* buffer,
                                                 size_t size,
                                                 hip::Stream stream) const;

  // Waits for what `work` enqueues on `stream`, and returns the milliseconds
  // between an event before it and one after.
  absl::StatusOr<float> Time(hip::Stream stream,
                             absl::FunctionRef<absl::Status()> work) const;

 private:
  // A code object that HIP has loaded.
  struct Module {
    // HIP keeps a pointer to the image. If that were into the program, HIP 6
    // would open the program's file.
    std::unique_ptr<char[]> image;
    hip::Module handle = nullptr;
  };

  HipDevice(int number, const Target& target)
      : number_(number), target_(target) {}

  absl::Status Load(const CodeObject& code_object);
  // Enqueues each launch that `list` passes to its visitor.
  absl::Status EnqueueAll(absl::FunctionRef<absl::Status(LaunchVisitor)> list,
                          hip::Stream stream) const;
  absl::Status Enqueue(const Launch& launch, hip::Stream stream) const;

  const int number_;
  const Target target_;
  std::array<Module, kTypeCount> modules_;  // By type.
  // In the order of gpu::kKernels.
  std::array<hip::Function, gpu::kKernelCount> functions_ = {};
};

}  // namespace kiln::internal

#endif  // KILN_LIB_HIP_DEVICE_H_
