// usage: fuse_server FOLDER FILE
// Serves a copy of FILE as FOLDER/file, in a mount namespace of its own, and prints a line once it
// does. Stopping it with SIGSTOP hangs the mount, as when a network file system's server goes away.

#include <fcntl.h>
#include <linux/fuse.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/uio.h>

#include <algorithm>
#include <cerrno>
#include <fstream>
#include <iterator>
#include <string>

#include "tests/workloads/workload.h"

namespace {

constexpr uint64_t kFileNode = FUSE_ROOT_ID + 1;

class Server {
 public:
  Server(int device, std::string contents) : device_(device), contents_(std::move(contents)) {}

  void Serve() {
    alignas(fuse_in_header) static char request[1 << 17];
    while (read(device_, request, sizeof(request)) > 0 || errno == EINTR || errno == ENOENT) {
      header_ = *reinterpret_cast<fuse_in_header*>(request);
      Answer(request + sizeof(header_));
    }
  }

 private:
  void Send(const void* body, size_t bytes, int error = 0) const {
    fuse_out_header header{static_cast<uint32_t>(sizeof(header) + bytes), -error, header_.unique};
    const iovec parts[] = {{&header, sizeof(header)}, {const_cast<void*>(body), bytes}};
    Check(writev(device_, parts, 2) > 0 || errno == ENOENT);
  }
  void Reply(const auto& body) const { Send(&body, sizeof(body)); }

  fuse_attr AttributesOf(uint64_t node) const {
    fuse_attr attributes{};
    attributes.ino = node;
    attributes.size = contents_.size();
    attributes.mode = (node == kFileNode ? S_IFREG : S_IFDIR) | 0755;
    attributes.nlink = 1;
    return attributes;
  }

  // No answer may be cached, so each look at the file comes here.
  void Answer(const char* body) const {
    switch (header_.opcode) {
      case FUSE_INIT:
        return Reply(fuse_init_out{.major = FUSE_KERNEL_VERSION, .minor = 31});
      case FUSE_LOOKUP:
        if (std::string_view(body) != "file") return Send(nullptr, 0, ENOENT);
        return Reply(fuse_entry_out{.nodeid = kFileNode, .attr = AttributesOf(kFileNode)});
      case FUSE_GETATTR:
        return Reply(fuse_attr_out{.attr = AttributesOf(header_.nodeid)});
      case FUSE_OPEN:
        return Reply(fuse_open_out{.open_flags = FOPEN_KEEP_CACHE});
      case FUSE_READ: {
        const auto& read = *reinterpret_cast<const fuse_read_in*>(body);
        const std::string part =
            contents_.substr(std::min<size_t>(read.offset, contents_.size()), read.size);
        return Send(part.data(), part.size());
      }
      case FUSE_FLUSH:
      case FUSE_RELEASE:
        return Send(nullptr, 0);
      case FUSE_FORGET:
      case FUSE_BATCH_FORGET:
      case FUSE_INTERRUPT:
        return;
      default:
        return Send(nullptr, 0, ENOSYS);
    }
  }

  int device_;
  std::string contents_;
  fuse_in_header header_{};
};

}  // namespace

int main(int argc, char** argv) {
  Check(argc == 3);
  std::ifstream file(argv[2], std::ios::binary);
  std::string contents(std::istreambuf_iterator<char>(file), {});
  Check(unshare(CLONE_NEWNS) == 0 && mount("", "/", "", MS_REC | MS_PRIVATE, "") == 0);
  const int device = open("/dev/fuse", O_RDWR);
  const std::string options =
      "rootmode=40000,user_id=0,group_id=0,allow_other,fd=" + std::to_string(device);
  Check(device >= 0 && mount("test", argv[1], "fuse", MS_RDONLY, options.c_str()) == 0);
  Print("mounted", 1);
  Server(device, std::move(contents)).Serve();
}
