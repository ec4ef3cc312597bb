#ifndef KILN_EXAMPLES_NETWORK_SANDBOX_H_
#define KILN_EXAMPLES_NETWORK_SANDBOX_H_

#ifdef __cplusplus
extern "C" {
#endif

/* Installs a seccomp filter on every thread. It kills the process on any system
 * call but a few for memory and threads, and the `count` numbers in `more`.
 * Exits with 2 if it cannot. */
void EnterSandbox(const int* more, int count);

#ifdef __cplusplus
}
#endif

#endif /* KILN_EXAMPLES_NETWORK_SANDBOX_H_ */
