/* no_userfaultfd COMMAND [ARG...]
 *
 * Runs COMMAND with the userfaultfd system call refused, as Docker's default profile does. */
#include <err.h>
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

int main(int argc, char **argv) {
  if (argc < 2) errx(2, "usage: no_userfaultfd COMMAND [ARG...]");
  struct sock_filter rules[] = {
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_userfaultfd, 0, 1),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
  };
  struct sock_fprog filter = {sizeof rules / sizeof *rules, rules};
  if (prctl(PR_SET_NO_NEW_PRIVS, 1L, 0L, 0L, 0L) ||
      prctl(PR_SET_SECCOMP, (long)SECCOMP_MODE_FILTER, &filter))
    err(2, "cannot install a seccomp filter");
  execvp(argv[1], argv + 1);
  err(127, "%s", argv[1]);
}
