#define _GNU_SOURCE 1
#include "os_threads.h"

#include <pthread.h>
#include <sys/syscall.h>

#include "os_process.h"
#include "os_self.h"

static struct {
  uintptr_t lists[2]; /* threads on stacks that glibc made, and on other stacks */
  size_t descriptor_size, key_block_size, keys_size;
  size_t link, id, keys, modules; /* offsets in a descriptor */
} glibc;

bool os_threads_init(void) {
  if (!&__nptl_rtld_global || !_dl_get_tls_static_info || !_thread_db_pthread_tid) return false;
  glibc.lists[0] = os_glibc_list(_thread_db_rtld_global__dl_stack_used);
  glibc.lists[1] = os_glibc_list(_thread_db_rtld_global__dl_stack_user);
  glibc.descriptor_size = _thread_db_sizeof_pthread;
  glibc.key_block_size = _thread_db_sizeof_pthread_key_data_level2;
  glibc.link = _thread_db_pthread_list[OS_FIELD_OFFSET];
  glibc.id = _thread_db_pthread_tid[OS_FIELD_OFFSET];
  glibc.keys = _thread_db_pthread_specific[OS_FIELD_OFFSET];
  glibc.keys_size =
      _thread_db_pthread_specific[OS_FIELD_BITS] / 8 * _thread_db_pthread_specific[OS_FIELD_COUNT];
  glibc.modules = _thread_db_pthread_dtvp[OS_FIELD_OFFSET];
  return glibc.id - glibc.link <= 60;
}

/* We cannot take glibc's lock, so a node may move to another list, or be unmapped, under us. */
static bool walk(uintptr_t head, void (*visit)(void *, uintptr_t, pid_t), void *context) {
  uintptr_t node = load_word((void *)head), landmark = 0;
  for (size_t steps = 1; node != head; steps++) {
    /* The link and the id are neighbours, so one read gets both. */
    char fields[64];
    if (node == landmark || !os_read_safely(fields, node, sizeof fields)) return false;
    if ((steps & (steps - 1)) == 0) landmark = node; /* Brent's test for going in circles */
    pid_t id;
    memcpy(&id, fields + (glibc.id - glibc.link), sizeof id);
    visit(context, node - glibc.link, id > 0 ? id : 0);
    node = load_word(fields);
  }
  return true;
}

bool os_threads_each(void (*visit)(void *context, uintptr_t thread, pid_t id), void *context) {
  /* New threads join at the front. */
  uintptr_t fronts[] = {load_word((void *)glibc.lists[0]), load_word((void *)glibc.lists[1])};
  return walk(glibc.lists[0], visit, context) && walk(glibc.lists[1], visit, context) &&
         fronts[0] == load_word((void *)glibc.lists[0]) &&
         fronts[1] == load_word((void *)glibc.lists[1]);
}

/* A signal would not tell: it can be sent to a main thread that has ended. */
bool os_thread_has_ended(pid_t id) {
  char byte = 0;
  struct iovec place = {&byte, 1};
  return syscall(SYS_process_vm_readv, id, &place, 1, &place, 1, 0) < 0 && errno == ESRCH;
}

struct os_range os_thread_descriptor(uintptr_t thread) {
  return (struct os_range){thread, thread + glibc.descriptor_size};
}

struct os_range os_thread_static_storage(uintptr_t thread) {
  struct os_range storage;
  os_self_storage(thread, &storage.start, &storage.end);
  return storage;
}

bool os_thread_key_block(uintptr_t thread, size_t index, struct os_range *block) {
  if (index >= glibc.keys_size / sizeof(void *)) return false;
  block->start = load_word((void **)(thread + glibc.keys) + index);
  block->end = block->start ? block->start + glibc.key_block_size : 0;
  return true;
}

uintptr_t os_thread_module_storage(uintptr_t thread, size_t module) {
  /* Entries are pairs of words. The one before the first holds their number. */
  const uintptr_t *vector = (const uintptr_t *)load_word((void *)(thread + glibc.modules));
  if (!vector || module > load_word(vector - 2)) return 0;
  uintptr_t storage = load_word(vector + 2 * module);
  return storage == UINTPTR_MAX ? 0 : storage;
}

bool os_thread_is_initial(uintptr_t thread) {
  return thread == os_initial_thread();
}

/* glibc's sigaction refuses our signal, so we use the kernel's. */
struct kernel_action {
  void (*handler)(int, siginfo_t *, void *);
  unsigned long flags;
  void (*restorer)(void);
  uint64_t mask;
};

static struct kernel_action previous_action;
static void (*interrupt_handler)(ucontext_t *interrupted);

static void dispatch(int signal, siginfo_t *info, void *context) {
  if (info->si_code == SI_QUEUE && info->si_value.sival_ptr == &previous_action) {
    int saved_errno = errno;
    interrupt_handler(context);
    errno = saved_errno;
  } else if (previous_action.flags & SA_SIGINFO) {
    previous_action.handler(signal, info, context);
  }
}

void os_thread_interrupt(pid_t id, void (*handler)(ucontext_t *interrupted)) {
  /* glibc installs its handler once, as it makes the first thread; so by now it has. */
  if (!interrupt_handler) {
    interrupt_handler = handler;
    syscall(SYS_rt_sigaction, OS_INTERRUPT_SIGNAL, NULL, &previous_action, sizeof(uint64_t));
    struct kernel_action action = previous_action;
    action.handler = dispatch;
    action.flags = (action.flags & ~(unsigned long)SA_ONSTACK) | SA_SIGINFO | SA_RESTART;
    action.mask = UINT64_MAX;
    syscall(SYS_rt_sigaction, OS_INTERRUPT_SIGNAL, &action, NULL, sizeof(uint64_t));
  }
  siginfo_t info = {.si_signo = OS_INTERRUPT_SIGNAL, .si_code = SI_QUEUE};
  info.si_value.sival_ptr = &previous_action;
  syscall(SYS_rt_tgsigqueueinfo, getpid(), id, OS_INTERRUPT_SIGNAL, &info);
}
