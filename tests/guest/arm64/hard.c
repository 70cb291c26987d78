// Spends a second in each of the places where arm64's unwinding differs. It is built with signed
// return addresses and no frame pointers.
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <time.h>
#include <ucontext.h>

#define FRAME __attribute__((noinline, noclone))
#define AFTER_CALL() __asm__ volatile("" ::: "memory")

static char other_stack[1 << 16];

FRAME void leaf(void) {
  for (int i = 0; i < 20000; ++i) AFTER_CALL();
}

FRAME void through_vdso(void) {
  struct timespec now;
  for (int i = 0; i < 100; ++i) clock_gettime(CLOCK_MONOTONIC, &now);
}

FRAME void work(void) {
  for (const clock_t end = clock() + CLOCKS_PER_SEC; clock() < end;) {
    leaf();
    through_vdso();
  }
}

FRAME void large_frame(void) {
  volatile char room[20000];
  room[0] = 0;
  work();
  (void)room[0];
}

FRAME void handler(int signal) {
  (void)signal;
  work();
  AFTER_CALL();
}

FRAME void interrupted(int flags) {
  sigaction(SIGUSR1, &(struct sigaction){.sa_handler = handler, .sa_flags = flags}, NULL);
  raise(SIGUSR1);
  AFTER_CALL();
}

FRAME void* in_thread(void* unused) {
  work();
  return unused;
}

FRAME void in_fiber(void) {
  work();
  AFTER_CALL();
}

// A signature may have only three bits, so any one of them can be zero.
static int signs_addresses(void) {
  for (unsigned long address = 4; address < 256; address += 4) {
    register unsigned long link __asm__("x30") = address;
    __asm__("paciasp" : "+r"(link));
    if (link != address) return 1;
  }
  return 0;
}

int main(void) {
  printf("signed %d\n", signs_addresses());

  large_frame();
  interrupted(0);
  const stack_t stack = {.ss_sp = other_stack, .ss_size = sizeof other_stack};
  sigaltstack(&stack, NULL);
  interrupted(SA_ONSTACK);
  sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, NULL);

  pthread_t thread;
  pthread_create(&thread, NULL, in_thread, NULL);
  pthread_join(thread, NULL);

  static ucontext_t fiber, back;
  getcontext(&fiber);
  fiber.uc_stack = stack;
  fiber.uc_link = &back;
  makecontext(&fiber, in_fiber, 0);
  return swapcontext(&back, &fiber);
}
