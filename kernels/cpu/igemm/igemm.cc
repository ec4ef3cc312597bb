#include "kernels/cpu/igemm/igemm.h"

#include "kernels/correlation.h"
#include "kernels/cpu/igemm/block_loop.h"
#include "kernels/cpu/kernel_set.h"
#include "kernels/cpu/task.h"

namespace kiln::cpu {

void RunIgemmTask(const KernelSet& kernels, const Correlation& correlation,
                  const Blocking& blocking, const Operands& operands,
                  const Task& task, IgemmScratch& scratch) {
  const IgemmTask whole(kernels, correlation, blocking, operands, task,
                        scratch);
  switch (InLanesOf(correlation, blocking)) {
    case InLanes::kColumns:
      return RunWithColumnsInLanes(whole);
    case InLanes::kRows:
      return RunWithRowsInLanes(whole);
    case InLanes::kGroups:
      return RunWithGroupsInLanes(whole);
  }
}

}  // namespace kiln::cpu
