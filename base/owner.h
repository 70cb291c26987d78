// Move-only owners of file descriptors, mappings and C libraries' handles.
#pragma once

#include <sys/mman.h>
#include <unistd.h>

#include <cstddef>
#include <memory>
#include <utility>

namespace perfd {

class UniqueFd {
 public:
  UniqueFd() = default;
  explicit UniqueFd(int fd) : fd_(fd) {}
  UniqueFd(UniqueFd&& other) noexcept : fd_(other.release()) {}
  UniqueFd& operator=(UniqueFd&& other) noexcept {
    reset(other.release());
    return *this;
  }
  ~UniqueFd() { reset(); }

  int get() const { return fd_; }
  explicit operator bool() const { return fd_ >= 0; }
  int release() { return std::exchange(fd_, -1); }
  void reset(int fd = -1) {
    if (fd_ >= 0) close(fd_);
    fd_ = fd;
  }

 private:
  int fd_ = -1;
};

template <auto kFree>
struct FreeWith {
  template <class T>
  void operator()(T* handle) const {
    kFree(handle);
  }
};

// Owned<Elf, elf_end> elf(elf_begin(...));
template <class T, auto kFree>
using Owned = std::unique_ptr<T, FreeWith<kFree>>;

struct Unmap {
  size_t size_bytes = 0;
  void operator()(std::byte* address) const { munmap(address, size_bytes); }
};
using UniqueMapping = std::unique_ptr<std::byte[], Unmap>;

}  // namespace perfd
