#include "lib/miopen/handle/call.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <iterator>
#include <limits>
#include <new>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "kiln/extensions.h"
#include "miopen/miopen.h"

namespace kiln::c_api {
namespace {

// An array, which unlike a string needs neither memory nor a destructor.
thread_local char last_error[1024];

void Remember(std::initializer_list<std::string_view> parts) {
  size_t length = 0;
  for (const std::string_view part : parts) {
    length += part.copy(last_error + length, sizeof(last_error) - 1 - length);
  }
  last_error[length] = '\0';
}

miopenStatus_t StatusOf(absl::StatusCode code) {
  using enum absl::StatusCode;
  switch (code) {
    case kInvalidArgument:
      return miopenStatusBadParm;
    case kOutOfRange:
      return miopenStatusInvalidValue;
    case kUnimplemented:
      return miopenStatusNotImplemented;
    case kNotFound:
      return miopenStatusUnsupportedOp;
    case kResourceExhausted:
      return miopenStatusAllocFailed;
    case kFailedPrecondition:
      return miopenStatusNotInitialized;
    case kAborted:
      return miopenStatusVersionMismatch;
    case kUnknown:
      return miopenStatusUnknownError;
    default:
      return miopenStatusInternalError;
  }
}

}  // namespace

Call::Call(const char* function, std::string_view names,
           std::initializer_list<const void*> pointers)
    : function_(function) {
  const auto* null = std::ranges::find(pointers, nullptr);
  if (null == pointers.end()) return;
  for (const auto* before = pointers.begin(); before != null; ++before) {
    names.remove_prefix(names.find(", ") + 2);
  }
  null_name_ = names.substr(0, names.find(','));
}

miopenStatus_t Call::Run(absl::FunctionRef<absl::Status()> work) const {
  if (!null_name_.empty()) {
    Remember({function_, ": ", null_name_, " is null"});
    return miopenStatusBadParm;
  }
  try {
    const absl::Status status = work();
    if (status.ok()) return miopenStatusSuccess;
    const auto message = status.message();
    Remember({function_, ": ", {message.data(), message.size()}});
    return StatusOf(status.code());
  } catch (const std::bad_alloc&) {
    Remember({function_, ": out of memory"});
    return miopenStatusAllocFailed;
  }
}

absl::Status CheckBetween(std::string_view name, int64_t value, int64_t min,
                          int64_t max) {
  if (value >= min && value <= max) return absl::OkStatus();
  if (max >= std::numeric_limits<int>::max() && value < min) {
    return BadParameter(name, " is ", value, "; it must be at least ", min);
  }
  return BadParameter(name, " is ", value, "; it must be from ", min, " to ",
                      max);
}

}  // namespace kiln::c_api

const char* kilnGetLastErrorText() { return kiln::c_api::last_error; }

const char* miopenGetErrorString(miopenStatus_t status) {
  static constexpr char kNames[][36] = {
      "miopenStatusSuccess",        "miopenStatusNotInitialized",
      "miopenStatusInvalidValue",   "miopenStatusBadParm",
      "miopenStatusAllocFailed",    "miopenStatusInternalError",
      "miopenStatusNotImplemented", "miopenStatusUnknownError",
      "miopenStatusUnsupportedOp",  "miopenStatusGpuOperationsSkipped",
      "miopenStatusVersionMismatch"};
  const auto index = static_cast<size_t>(status);
  return index < std::size(kNames) ? kNames[index] : "Unknown error status";
}
