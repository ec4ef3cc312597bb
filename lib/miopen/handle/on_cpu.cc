// The back end of //:miopen and libkiln.a.

#include <memory>
#include <utility>

#include "absl/status/statusor.h"
#include "kiln/cpu_context.h"
#include "lib/client/backend.h"
#include "lib/client/cpu_backend.h"
#include "lib/miopen/handle/handle.h"

namespace kiln::c_api {

absl::StatusOr<std::unique_ptr<client::Backend>> OpenBackend(int threads) {
  absl::StatusOr<CpuContext> context = CpuContext::Create(threads);
  if (!context.ok()) return context.status();
  return client::MakeCpuBackend(*std::move(context));
}

}  // namespace kiln::c_api
