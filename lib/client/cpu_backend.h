#ifndef KILN_LIB_CLIENT_CPU_BACKEND_H_
#define KILN_LIB_CLIENT_CPU_BACKEND_H_

#include <cstdint>
#include <memory>

#include "kiln/cpu_context.h"
#include "kiln/plan.h"
#include "kiln/target.h"
#include "lib/client/backend.h"

namespace kiln::client {

// Runs on the threads of `context`, which may be lent ones, until SetThreads
// replaces it. A plan brings its own instruction set. An operation has no plan,
// and uses that of `target`, which must be one that this CPU runs.
std::unique_ptr<Backend> MakeCpuBackend(CpuContext context,
                                        const Target& target = Target::Cpu());

// CPU plans for which this is the same can share their prepared weights.
uint64_t PackingOf(const Plan& plan);

}  // namespace kiln::client

#endif  // KILN_LIB_CLIENT_CPU_BACKEND_H_
