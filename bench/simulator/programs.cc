// The kernels of KILN_FAMILY, compiled for the host.

#include "bench/simulator/programs.h"

#include <span>

#include "bench/simulator/lane.h"
#include "kernels/gpu/direct/kernel.h"
#include "kernels/gpu/family.h"
#include "kernels/gpu/igemm/kernel.h"
#include "kernels/gpu/igemm/reduce.h"
#include "kernels/gpu/kernel_list.h"
#include "kernels/gpu/ops/stencil.h"
#include "kernels/gpu/ops/sweep.h"
#include "kernels/gpu/repack/kernel.h"
#include "kernels/gpu/winograd/kernel.h"

namespace kiln::simulator {
namespace {

template <typename Kernel>
constexpr Program ProgramOf(const char* name) {
  using Arguments = Kernel::Arguments;
  return {name, Kernel::kThreads, sizeof(Arguments), [](const void* arguments) {
            Kernel::Run(*static_cast<const Arguments*>(arguments));
          }};
}

}  // namespace

template <gpu::Family kFamily>
std::span<const Program> ProgramsOf() {
#define KILN_IGEMM(...)                                          \
  ProgramOf<gpu::Igemm<kFamily, KILN_IGEMM_SHAPE(__VA_ARGS__)>>( \
      KILN_QUOTE(KILN_IGEMM_NAME(__VA_ARGS__))),
#define KILN_WINOGRAD(...)                                             \
  ProgramOf<gpu::Winograd<kFamily, KILN_WINOGRAD_SHAPE(__VA_ARGS__)>>( \
      KILN_QUOTE(KILN_WINOGRAD_NAME(__VA_ARGS__))),
#define KILN_OTHER(type, name, Class)               \
  ProgramOf<gpu::Class<kFamily, KILN_TYPE_##type>>( \
      KILN_QUOTE(KILN_OTHER_NAME(type, name))),
  static constexpr Program kPrograms[] = {
      KILN_KERNELS(KILN_IGEMM, KILN_WINOGRAD, KILN_OTHER)};
  return kPrograms;
}

template std::span<const Program> ProgramsOf<gpu::Family::KILN_FAMILY>();

}  // namespace kiln::simulator
