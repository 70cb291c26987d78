// Succeeds if a pthread key's value is where the probes look for it in this C library.
#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "bpf/script_records.h"

int main(void) {
  pthread_key_t key;
  pthread_key_create(&key, 0);
  pthread_setspecific(key, &key);
#ifdef __aarch64__
  char* thread;
  size_t bytes;
  syscall(SYS_get_robust_list, 0, &thread, &bytes);
  thread -= PERFD_GLIBC_ROBUST_LIST;
#else
  char* thread = __builtin_thread_pointer();
#endif
  if (thread != (char*)pthread_self()) return 1;
#ifdef __GLIBC__
  void** pairs = (void**)(thread + PERFD_GLIBC_KEYS);
  return pairs[2 * key + 1] != &key;
#else
  void** values = *(void***)(thread + PERFD_MUSL_KEYS_POINTER);
  return values[key] != &key;
#endif
}
