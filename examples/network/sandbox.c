#include "sandbox.h"

#include <linux/audit.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Older headers lack these. */
enum { kRseq = 334, kClone3 = 435 };

/* None takes a path. mmap could map a file, but only one that is open. */
static const int kAllowed[] = {SYS_brk,
                               SYS_mmap,
                               SYS_mremap,
                               SYS_munmap,
                               SYS_mprotect,
                               SYS_madvise,
                               SYS_getrandom,
                               SYS_clone,
                               kClone3,
                               kRseq,
                               SYS_set_robust_list,
                               SYS_rt_sigaction,
                               SYS_rt_sigprocmask,
                               SYS_futex,
                               SYS_sched_yield,
                               SYS_sched_getaffinity,
                               SYS_exit,
                               SYS_exit_group};

void EnterSandbox(const int* more, int count) {
  const struct sock_filter allow = BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW);
  const struct sock_filter kill =
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS);
  struct sock_filter filter[BPF_MAXINSNS] = {
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, arch)),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, AUDIT_ARCH_X86_64, 1, 0), kill,
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr))};
  struct sock_fprog program = {4, filter};
  const int own = sizeof(kAllowed) / sizeof(kAllowed[0]);
  for (int i = 0; i < own + count; ++i) {
    const unsigned number = i < own ? kAllowed[i] : more[i - own];
    const struct sock_filter test =
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, number, 0, 1);
    filter[program.len++] = test;
    filter[program.len++] = allow;
  }
  filter[program.len++] = kill;
  if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0 ||
      syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_TSYNC,
              &program) != 0) {
    perror("seccomp");
    exit(2);
  }
}
