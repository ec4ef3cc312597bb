#ifndef KILN_TESTS_SUPPORT_STATUS_H_
#define KILN_TESTS_SUPPORT_STATUS_H_

#include <string_view>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/match.h"
#include "gtest/gtest.h"

namespace kiln::test {

// Whether `status` has `code` and a message that holds `text`.
inline testing::AssertionResult Fails(
    const absl::Status& status, std::string_view text,
    absl::StatusCode code = absl::StatusCode::kInvalidArgument) {
  if (status.code() == code && absl::StrContains(status.message(), text)) {
    return testing::AssertionSuccess();
  }
  return testing::AssertionFailure() << "the status is " << status;
}

template <typename T>
testing::AssertionResult Fails(
    const absl::StatusOr<T>& result, std::string_view text,
    absl::StatusCode code = absl::StatusCode::kInvalidArgument) {
  return Fails(result.status(), text, code);
}

}  // namespace kiln::test

#endif  // KILN_TESTS_SUPPORT_STATUS_H_
