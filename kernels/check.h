// KILN_DCHECK states what a function requires of its caller, or what its own
// arithmetic guarantees.
//
// It is tested only in Kiln's own builds with -DKILN_CHECKS, which the
// sanitizer configurations and --config=checks set. It does not follow NDEBUG,
// since the library must not print or abort in a user's debug build either.
// Otherwise the condition is compiled but not evaluated. On a GPU it is never
// evaluated; the simulator does test it.

#ifndef KILN_KERNELS_CHECK_H_
#define KILN_KERNELS_CHECK_H_

#ifdef KILN_CHECKS
#include <cstdio>
#include <cstdlib>

namespace kiln::kernels {

[[noreturn]] inline void CheckFailed(const char* file, int line,
                                     const char* condition) {
  std::fprintf(stderr, "%s:%d: check failed: %s\n", file, line, condition);
  std::abort();
}

}  // namespace kiln::kernels

#define KILN_DCHECK(...)      \
  ((__VA_ARGS__)              \
       ? static_cast<void>(0) \
       : ::kiln::kernels::CheckFailed(__FILE__, __LINE__, #__VA_ARGS__))
#else
#define KILN_DCHECK(...) static_cast<void>(false && (__VA_ARGS__))
#endif

#endif  // KILN_KERNELS_CHECK_H_
