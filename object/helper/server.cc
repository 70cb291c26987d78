#include "object/helper/server.h"

#include <malloc.h>

#include <algorithm>
#include <list>

#include "base/units.h"
#include "object/helper/answers.h"
#include "object/helper/sandbox.h"
#include "object/protocol/channel.h"

namespace perfd {
namespace {

// Reopening a large debug file is costly, so one that is in steady use stays. The more memory is
// held, the sooner an idle one goes.
constexpr size_t kMaxOpenBinaries = 64;
constexpr int64_t kIdleLifetimeNs = 5 * kMinute;
constexpr size_t kModestHeapBytes = 24 << 20;
constexpr int64_t kIdleLifetimeIfLargeNs = 20 * kSecond;
constexpr size_t kMaxHeapBytesOfOthers = 128 << 20;
constexpr size_t kMaxHeapBytesWhileIndexing = 80 << 20;  // libdw keeps every unit's lines

size_t HeapBytes() {
  const struct mallinfo2 heap = mallinfo2();
  return heap.uordblks + heap.hblkhd;
}

class ObjectServer {
 public:
  explicit ObjectServer(int socket) : socket_(socket) {}

  absl::StatusOr<std::string> Handle(Packet packet) {
    PERFD_ASSIGN(const Envelope envelope, wire::Decode<Envelope>(packet.body));
    LimitCpuTime(envelope.cpu_limit_s);
    PERFD_ASSIGN(Binary* const binary, Use(envelope.file_key, std::move(packet.fd)));
    absl::StatusOr<std::string> reply = AnswerRequest(*binary, envelope.kind, envelope.request);
    const RequestKind kind = envelope.kind;
    if (kind == RequestKind::kNameBlock && HeapBytes() > kMaxHeapBytesWhileIndexing) {
      binary->CloseDwarf();
      malloc_trim(0);
    }
    if (kind == RequestKind::kNames || kind == RequestKind::kSymbols ||
        kind == RequestKind::kUnpack || kind == RequestKind::kNameBlock) {
      binary->ReleasePages();
    }
    return reply;
  }

  void Trim() {
    const int64_t now_ns = MonotonicNs();
    const size_t before = open_.size();
    while (!open_.empty()) {
      const int64_t idle_ns = now_ns - open_.back().used_ns;
      if (idle_ns < kIdleLifetimeIfLargeNs ||
          (idle_ns < kIdleLifetimeNs && HeapBytes() < kModestHeapBytes))
        break;
      open_.pop_back();
    }
    for (const Opened& opened : open_) {
      if (opened.used_ns > trimmed_ns_) opened.binary->ReleasePages();
    }
    if (open_.size() < before || (!open_.empty() && open_.front().used_ns > trimmed_ns_))
      malloc_trim(0);
    trimmed_ns_ = now_ns;
  }

 private:
  struct Opened {
    uint64_t key;
    std::unique_ptr<Binary> binary;
    int64_t used_ns = 0;
  };

  absl::StatusOr<Binary*> Use(uint64_t key, UniqueFd fd) {
    if (const auto known = std::ranges::find(open_, key, &Opened::key); known != open_.end()) {
      open_.splice(open_.begin(), open_, known);
    } else {
      while (!open_.empty() &&
             (open_.size() >= kMaxOpenBinaries || HeapBytes() > kMaxHeapBytesOfOthers)) {
        open_.pop_back();
      }
      PERFD_ASSIGN(std::unique_ptr<ElfFile> elf, ElfFile::Open(std::move(fd)));
      const FileSource files = [this](const FileQuery& query) { return AskClient(query); };
      open_.push_front({key, std::make_unique<Binary>(std::move(elf), files)});
    }
    open_.front().used_ns = MonotonicNs();
    return open_.front().binary.get();
  }

  UniqueFd AskClient(const FileQuery& query) const {
    if (!SendPacket(socket_, PacketType::kQuery, wire::Encode(query)).ok()) return {};
    absl::StatusOr<Packet> answer = ReceivePacket(socket_);
    return answer.ok() ? std::move(answer->fd) : UniqueFd();
  }

  const int socket_;
  std::list<Opened> open_;  // the most recently used first
  int64_t trimmed_ns_ = 0;
};

}  // namespace

void ServeRequests(int socket, const absl::Status& sandbox) {
  ObjectServer server(socket);
  while (true) {
    absl::StatusOr<Packet> packet = ReceivePacket(socket);
    if (!packet.ok()) return;
    if (packet->type == PacketType::kTrim) {
      server.Trim();
      continue;
    }
    const absl::StatusOr<std::string> reply =
        sandbox.ok() ? server.Handle(*std::move(packet)) : sandbox;
    const absl::Status sent = reply.ok()
                                  ? SendPacket(socket, PacketType::kReply, *reply)
                                  : SendPacket(socket, PacketType::kError, Message(reply.status()));
    if (!sent.ok()) return;
  }
}

}  // namespace perfd
