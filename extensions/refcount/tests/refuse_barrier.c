/* Linked with --wrap=syscall: acts as a sandbox that forbids membarrier. */
#include <errno.h>
#include <sys/syscall.h>

long __real_syscall(long number, ...);

long __wrap_syscall(long number, long a, long b, long c, long d, long e, long f) {
  if (number != SYS_membarrier) return __real_syscall(number, a, b, c, d, e, f);
  errno = ENOSYS;
  return -1;
}
