// The boundary between C and C++: null checks, statuses and the last error.
//
// Inside it, MIOpen's statuses are these codes:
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

// A call of the enclosing function, in which none of these may be null.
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
  // `names` has a comma between those of the `pointers`.
  template <typename... Pointees>
  static Call Of(const char* function, std::string_view names,
                 Pointees*... pointers) {
    return {function, names, {static_cast<const void*>(pointers)...}};
  }

  // Does `work` unless a pointer was null. It may return a status.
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
  std::string_view null_name_;
};

template <typename... Parts>
absl::Status BadParameter(const Parts&... parts) {
  return absl::InvalidArgumentError(absl::StrCat(parts...));
}

absl::Status CheckBetween(std::string_view name, int64_t value, int64_t min,
                          int64_t max);

// Reads an alpha or a beta.
inline float Scalar(const void* pointer, float if_null = 1) {
  return pointer != nullptr ? *static_cast<const float*>(pointer) : if_null;
}

}  // namespace kiln::c_api

#endif  // KILN_LIB_MIOPEN_HANDLE_CALL_H_
