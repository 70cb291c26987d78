// Waits once for each kind of thing, in a function named for it. Files go in the current directory.

#include <arpa/inet.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/un.h>
#include <sys/wait.h>

#include <array>
#include <csignal>
#include <mutex>
#include <thread>

#include "tests/workloads/workload.h"

constexpr int64_t kWait = 100 * kMs;
constexpr size_t kFileBytes = 4 << 20;
char data[kFileBytes];

DISTINCT void FeedLater(int fd) {
  Sleep(kWait);
  Check(write(fd, "x", 1) == 1);
}

DISTINCT void ReadFedByThread(int from, int to) {
  const std::jthread feeder(FeedLater, to);
  Check(read(from, data, 1) == 1);
}

DISTINCT void OnPipe() {
  std::array<int, 2> ends;
  Check(pipe(ends.data()) == 0);
  ReadFedByThread(ends[0], ends[1]);
}

template <class Address>
DISTINCT void ReadConnection(Address& address, int family) {
  auto* generic = reinterpret_cast<sockaddr*>(&address);
  socklen_t size = sizeof(address);
  const int listener = socket(family, SOCK_STREAM, 0);
  Check(bind(listener, generic, size) == 0 && listen(listener, 1) == 0);
  Check(getsockname(listener, generic, &size) == 0);
  const int client = socket(family, SOCK_STREAM, 0);
  Check(connect(client, generic, size) == 0);
  ReadFedByThread(client, accept(listener, nullptr, nullptr));
}

DISTINCT void OnTcp() {
  sockaddr_in address{
      .sin_family = AF_INET, .sin_port = 0, .sin_addr = {htonl(INADDR_LOOPBACK)}, .sin_zero = {}};
  ReadConnection(address, AF_INET);
  Print("port", ntohs(address.sin_port));
}

DISTINCT void OnUnixSocket() {
  sockaddr_un address{AF_UNIX, "reasons.sock"};
  ReadConnection(address, AF_UNIX);
}

DISTINCT void OnDisk() {
  const int fd = open("reasons.data", O_RDWR | O_CREAT, 0600);
  Check(write(fd, data, kFileBytes) == kFileBytes && fdatasync(fd) == 0);
}

int64_t Waits() {
  rusage usage;
  getrusage(RUSAGE_THREAD, &usage);
  return usage.ru_nvcsw;
}

// A virtual disk may answer before the thread has left its CPU, so this goes on until the kernel
// has counted the waits.
DISTINCT void OnPageFault() {
  constexpr size_t kStride = 16 << 10;
  const int fd = open("reasons.data", O_RDONLY);
  const int64_t enough = Waits() + kFileBytes / kStride;
  for (int round = 0; round < 500 && Waits() < enough; ++round) {
    Check(posix_fadvise(fd, 0, 0, POSIX_FADV_DONTNEED) == 0);
    void* mapping = mmap(nullptr, kFileBytes, PROT_READ, MAP_SHARED, fd, 0);
    madvise(mapping, kFileBytes, MADV_RANDOM);
    for (size_t at = 0; at < kFileBytes; at += kStride) static_cast<volatile char*>(mapping)[at];
    munmap(mapping, kFileBytes);
  }
}

DISTINCT void OnFileLock() {
  const int holder = open("reasons.data", O_RDONLY);
  flock(holder, LOCK_EX);
  const std::jthread releaser([holder] {
    Sleep(kWait);
    close(holder);
  });
  flock(open("reasons.data", O_RDONLY), LOCK_EX);
}

std::mutex lock;

DISTINCT void HoldLock(std::jthread& waiter, void (*wait)()) {
  const std::lock_guard hold(lock);
  waiter = std::jthread(wait);
  Sleep(kWait);
}

DISTINCT void OnMutex() { const std::lock_guard hold(lock); }
DISTINCT void OnSleep() { Sleep(kWait); }
DISTINCT void OnPoll() { poll(nullptr, 0, kWait / kMs); }

DISTINCT void OnStop() { raise(SIGSTOP); }

DISTINCT void OnChild() {
  const pid_t child = fork();
  if (child == 0) {
    OnStop();
    Sleep(kWait);
    _exit(0);
  }
  waitpid(child, nullptr, WUNTRACED);
  Sleep(kWait);
  kill(child, SIGCONT);
  waitpid(child, nullptr, 0);
}

int main() {
  OnPipe();
  OnTcp();
  OnUnixSocket();
  OnDisk();
  OnPageFault();
  OnFileLock();
  OnSleep();
  OnPoll();
  OnChild();
  std::jthread waiter;
  HoldLock(waiter, OnMutex);
  Print("lock", reinterpret_cast<int64_t>(&lock));
}
