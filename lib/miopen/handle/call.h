// The boundary between C and C++: null checks, statuses and the last error.
//
// The C++ side returns Abseil's codes, which become MIOpen's statuses like
// this:
//
//   kInvalidArgument     BadParm          kOutOfRange          InvalidValue
//   kUnimplemented       NotImplemented   kNotFound            UnsupportedOp
//   kResourceExhausted   AllocFailed      kFailedPrecondition  NotInitialized
//   kAborted             VersionMismatch  kUnknown             UnknownError
//
// Any other is InternalError.

#ifndef KILN_LIB_MIOPEN_HANDLE_CALL_H_
#define KILN_LIB_MIOPEN_HANDLE_CALL_H_

#include <cstdint>
#include <initializer_list>
#include <string_view>
#include <type_traits>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "miopen/miopen.h"

// Begins each function of the C API, and lists the pointers that must not be
// null:
//
//   return KILN_CALL(handle, stream).Do([&] { *stream = handle->stream; });
//
// If `stream` is null, this gives miopenStatusBadParm without doing the work,
// and the last error becomes "miopenGetStream: stream is null".
#define KILN_CALL(...) \
  ::kiln::c_api::Call::Of(__func__, #__VA_ARGS__ __VA_OPT__(, ) __VA_ARGS__)

#define KILN_RETURN_IF_ERROR(expression)                      \
  do {                                                        \
    if (absl::Status failure = (expression); !failure.ok()) { \
      return failure;                                         \
    }                                                         \
  } while (false)

namespace kiln::c_api {

class Call {
 public:
  // `names` are those of the `pointers`, as in "handle, stream".
  template <typename... Pointees>
  static Call Of(const char* function, std::string_view names,
                 Pointees*... pointers) {
    return {function, names, {static_cast<const void*>(pointers)...}};
  }

  // Does `work` unless a pointer was null. `work` returns a status or nothing.
  // A std::bad_alloc from it becomes miopenStatusAllocFailed.
  template <typename Work>
  miopenStatus_t Do(Work work) const {
    return Run([&]() -> absl::Status {
      if constexpr (std::is_void_v<decltype(work())>) {
        work();
        return absl::OkStatus();
      } else {
        return work();
      }
    });
  }

 private:
  Call(const char* function, std::string_view names,
       std::initializer_list<const void*> pointers);

  miopenStatus_t Run(absl::FunctionRef<absl::Status()> work) const;

  const char* function_;
  std::string_view null_name_;  // Of the first null pointer, or empty.
};

template <typename... Parts>
absl::Status BadParameter(const Parts&... parts) {
  return absl::InvalidArgumentError(absl::StrCat(parts...));
}

// Both ends are included. `name` is for the error.
absl::Status CheckBetween(std::string_view name, int64_t value, int64_t min,
                          int64_t max);

// Reads an alpha or a beta.
inline float Scalar(const void* pointer, float if_null = 1) {
  return pointer != nullptr ? *static_cast<const float*>(pointer) : if_null;
}

}  // namespace kiln::c_api

#endif  // KILN_LIB_MIOPEN_HANDLE_CALL_H_
