// Raw tensor files, as MIOpenDriver's --in_data and --dump_output have them:
// the bytes of the buffer, in the tensor's own type and layout.

#ifndef KILN_BENCH_CLI_TENSOR_FILES_H_
#define KILN_BENCH_CLI_TENSOR_FILES_H_

#include "absl/status/status.h"
#include "bench/problems/flags.h"
#include "bench/reference/operands.h"

namespace kiln::bench {

// Replaces each input for which the flags name a file.
absl::Status LoadInputs(const Flags& flags,
                        const reference::Operands& operands);

// Writes all three tensors to the current directory, each whole or not at all.
absl::Status DumpTensors(const reference::Operands& operands);

}  // namespace kiln::bench

#endif  // KILN_BENCH_CLI_TENSOR_FILES_H_
