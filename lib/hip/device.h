#ifndef KILN_LIB_HIP_DEVICE_H_
#define KILN_LIB_HIP_DEVICE_H_

#include <array>
#include <memory>
#include <optional>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "kernels/gpu/kernels.h"
#include "kiln/buffers.h"
#include "kiln/internal/type_table.h"
#include "kiln/plan.h"
#include "kiln/target.h"
#include "lib/gpu/gpu_solver.h"
#include "lib/hip/api.h"
#include "lib/hip/code_objects.h"

namespace kiln::internal {

// Names `call` and the error, if there is one.
absl::Status CheckHip(hip::Error error, std::string_view call);

// A GPU with its kernels loaded: what a HipContext holds. It never changes once
// it is open.
class HipDevice {
 public:
  // Checks `number`. With none, gives the current device's.
  static absl::StatusOr<int> Find(std::optional<int> number);

  static absl::StatusOr<std::unique_ptr<HipDevice>> Open(
      std::optional<int> number);

  HipDevice(const HipDevice&) = delete;
  HipDevice& operator=(const HipDevice&) = delete;
  ~HipDevice();

  int number() const { return number_; }
  const Target& target() const { return target_; }

  // These say why not, if this device cannot run a target's plans, or one plan.
  absl::Status CheckTarget(const Target& target) const;
  absl::Status CheckRuns(const Plan& plan) const;

  // As HipContext::Run.
  absl::Status Run(const Plan& plan, const Buffers& buffers,
                   const Workspace& workspace, hip::Stream stream) const;

  // The same for a Pointwise or a ChannelSum.
  template <typename Pass>
  absl::Status Run(const Pass& pass, hip::Stream stream) const;

  // Waits for what `work` enqueues on `stream`, and returns the milliseconds
  // between an event before it and one after.
  absl::StatusOr<float> Time(hip::Stream stream,
                             absl::FunctionRef<absl::Status()> work) const;

 private:
  struct Module {
    // HIP keeps a pointer to the image. If that were into the program, HIP 6
    // would open the program's file.
    std::unique_ptr<char[]> image;
    hip::Module handle = nullptr;
  };

  HipDevice(int number, const Target& target)
      : number_(number), target_(target) {}

  absl::Status CheckType(DataType type) const;
  absl::Status Load(const CodeObject& code_object);
  absl::Status Enqueue(const Launch& launch, hip::Stream stream) const;

  const int number_;
  const Target target_;
  std::array<Module, kTypeCount> modules_;
  std::array<hip::Function, gpu::kKernelCount> functions_ = {};
};

}  // namespace kiln::internal

#endif  // KILN_LIB_HIP_DEVICE_H_
