// usage: mapped_file MODE, in a folder that holds `file`.
// Maps the file without reading it, prints a line, and waits for SIGUSR1. By then the file's mount
// can have hung.

#include <fcntl.h>
#include <linux/futex.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include <csignal>
#include <thread>

#include "tests/workloads/workload.h"

namespace {

constexpr size_t kMappedBytes = 16 << 10;

char* MapFile(char* address) {
  void* mapped =
      mmap(address, kMappedBytes, PROT_READ | PROT_WRITE,
           MAP_PRIVATE | (address == nullptr ? 0 : MAP_FIXED), open("file", O_RDONLY), 0);
  Check(mapped != MAP_FAILED);
  sigset_t go_on{};
  sigaddset(&go_on, SIGUSR1);
  sigprocmask(SIG_BLOCK, &go_on, nullptr);
  Print("mapped", 1);
  sigwaitinfo(&go_on, nullptr);
  return static_cast<char*>(mapped);
}

char* MapMemory(size_t bytes) {
  void* mapped = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  Check(mapped != MAP_FAILED);
  return static_cast<char*>(mapped);
}

DISTINCT void* WaitBelowUntouchedPages(void*) {
  char untouched[8 * kMappedBytes];
  asm volatile("" : : "r"(untouched) : "memory");
  Print("waiting", 1);
  pause();
  return nullptr;
}

// Part of a thread's live stack is the file, as if it were swapped out to that device.
void InStack(int64_t) {
  constexpr size_t kStackBytes = 1 << 20;
  char* stack = MapMemory(kStackBytes);
  MapFile(stack + kStackBytes - 4 * kMappedBytes);
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstack(&attributes, stack, kStackBytes);
  pthread_t thread{};
  Check(pthread_create(&thread, &attributes, WaitBelowUntouchedPages, nullptr) == 0);
  pause();
}

// When FUTEX_WAKE_OP faults, the kernel holds the address space's lock while the page comes in. A
// thread that maps memory then queues for the lock, and every later reader queues behind that one.
void LockAddressSpace(int64_t) {
  char* const page = MapFile(nullptr);
  std::thread([] {
    for (Print("waiting", 1);; Sleep(kMs)) munmap(MapMemory(kMappedBytes), kMappedBytes);
  }).detach();
  Sleep(100 * kMs);
  Check(syscall(SYS_futex, page, FUTEX_WAKE_OP_PRIVATE, 1, 1, page,
                FUTEX_OP(FUTEX_OP_ADD, 1, FUTEX_OP_CMP_EQ, 0)) == 0);
}

}  // namespace

int main(int argc, char** argv) {
  return RunMode(argc, argv, {{"in-stack", InStack}, {"lock-address-space", LockAddressSpace}});
}
