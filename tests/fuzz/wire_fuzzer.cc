// The messages between perfd-object and its clients. A file may have taken the helper over, so the
// privileged daemon decodes whatever it is sent. The first byte chooses a type of message.
#include <sys/socket.h>

#include <cstdio>
#include <cstdlib>

#include "base/file.h"
#include "object/helper/answers.h"
#include "object/protocol/channel.h"
#include "object/protocol/cursor.h"
#include "object/protocol/index_requests.h"
#include "object/protocol/probe_requests.h"

namespace perfd {
namespace {

// An empty string takes 4 bytes in a message and 32 in memory. Nothing grows by more.
constexpr size_t kMostBytesInMemoryPerByte = 8;

void Require(bool condition, const char* promise) {
  if (condition) return;
  std::fprintf(stderr, "broken: %s\n", promise);
  std::abort();
}

// Makes any value of the type from the bytes, so that deep messages need not be found by chance.
template <class T>
void Invent(Cursor& in, T& value) {
  if constexpr (wire::Message<T>) {
    std::apply([&](auto&... fields) { (Invent(in, fields), ...); }, value.Fields());
  } else if constexpr (std::is_same_v<T, bool>) {
    value = in.Read<uint8_t>() % 2 != 0;
  } else if constexpr (wire::Bytes<T>) {
    value = in.Read<T>();
  } else {
    value.resize(in.Read<uint8_t>() % 20);
    for (auto& element : value) Invent(in, element);
  }
}

template <class T>
bool Same(const T& a, const T& b) {
  if constexpr (wire::Message<T>) {
    return std::apply(
        [&](const auto&... of_a) {
          return std::apply([&](const auto&... of_b) { return (Same(of_a, of_b) && ...); },
                            b.Fields());
        },
        a.Fields());
  } else if constexpr (wire::Bytes<T>) {
    return std::memcmp(&a, &b, sizeof a) == 0;
  } else {
    return std::ranges::equal(a, b, Same<typename T::value_type>);
  }
}

template <class T>
size_t HeapBytesOf(const T& value) {
  size_t bytes = 0;
  if constexpr (wire::Message<T>) {
    std::apply([&](const auto&... fields) { bytes = (HeapBytesOf(fields) + ... + 0); },
               value.Fields());
  } else if constexpr (!wire::Bytes<T>) {
    if (value.capacity() > T().capacity()) bytes = value.capacity() * sizeof value[0];
    for (const auto& element : value) bytes += HeapBytesOf(element);
  }
  return bytes;
}

template <class T>
void Receive(std::string_view bytes) {
  std::string_view unread = bytes;
  T message{};
  const bool whole = wire::Take(unread, message) && unread.empty();
  // In one that is refused, a list and a list inside it may each have claimed all the bytes.
  Require(HeapBytesOf(message) <= (whole ? 1 : 2) * kMostBytesInMemoryPerByte * bytes.size(),
          "a message takes memory in proportion to its size");
  Require(wire::Decode<T>(bytes).ok() == whole, "a message has nothing after it");
  Require(!whole || wire::Encode(message) == bytes, "only what could have been sent is accepted");
}

// Both ways: the bytes as a message, and a message made from them, whole and then damaged.
template <class T>
T CheckMessage(std::string_view bytes) {
  Receive<T>(bytes);
  Cursor in(bytes);
  const auto place = in.Read<uint16_t>();
  const auto damage = in.Read<char>();
  T message{};
  Invent(in, message);
  std::string sent = wire::Encode(message);
  const absl::StatusOr<T> received = wire::Decode<T>(sent);
  Require(received.ok() && Same(*received, message), "a message arrives as it was sent");
  if (sent.empty()) return message;
  Require(!wire::Decode<T>(sent.substr(0, place % sent.size())).ok(), "a part is refused");
  sent[place % sent.size()] = damage;
  Receive<T>(sent);
  return message;
}

template <class T>
void FuzzMessage(std::string_view bytes) {
  CheckMessage<T>(bytes);
}

// Offsets come from targets and recordings, and names from users, so the helper must answer any.
template <class Request>
void FuzzRequest(std::string_view bytes) {
  static Binary binary(*ElfFile::Open(*Open("/bin/true")),
                       [](const FileQuery&) { return UniqueFd(); });
  const auto reply =
      AnswerRequest(binary, Request::kKind, wire::Encode(CheckMessage<Request>(bytes)));
  Require(reply.ok() && wire::Decode<typename Request::Reply>(*reply).ok(),
          "a request is answered");
}

// The bytes as all that a peer writes before it closes the socket.
void FuzzPackets(std::string_view bytes) {
  int ends[2];
  Require(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends) == 0, "there is a socket");
  const UniqueFd ours(ends[0]);
  std::ignore = write(UniqueFd(ends[1]).get(), bytes.data(), bytes.size());
  for (auto packet = ReceivePacket(ours.get()); packet.ok(); packet = ReceivePacket(ours.get())) {
    Cursor in(bytes);
    const auto type = in.Read<PacketType>();
    Require(packet->type == type && packet->body == in.Bytes(in.Read<uint32_t>()) && !in.failed(),
            "a packet is the bytes that were written");
    bytes = in.Rest();
  }
}

constexpr void (*kTargets[])(std::string_view) = {FuzzRequest<DescribeRequest>,
                                                  FuzzMessage<DescribeRequest::Reply>,
                                                  FuzzRequest<RulesRequest>,
                                                  FuzzMessage<RulesRequest::Reply>,
                                                  FuzzRequest<InferRuleRequest>,
                                                  FuzzMessage<InferRuleRequest::Reply>,
                                                  FuzzRequest<SymbolsRequest>,
                                                  FuzzMessage<SymbolsRequest::Reply>,
                                                  FuzzRequest<NamesRequest>,
                                                  FuzzMessage<NamesRequest::Reply>,
                                                  FuzzRequest<FunctionsRequest>,
                                                  FuzzMessage<FunctionsRequest::Reply>,
                                                  FuzzRequest<MarksRequest>,
                                                  FuzzMessage<MarksRequest::Reply>,
                                                  FuzzRequest<GoRuntimeRequest>,
                                                  FuzzMessage<GoRuntimeRequest::Reply>,
                                                  FuzzRequest<GoStartRequest>,
                                                  FuzzMessage<GoStartRequest::Reply>,
                                                  FuzzRequest<VariablesRequest>,
                                                  FuzzMessage<VariablesRequest::Reply>,
                                                  FuzzRequest<UnpackRequest>,
                                                  FuzzMessage<UnpackRequest::Reply>,
                                                  FuzzRequest<NameBlockRequest>,
                                                  FuzzMessage<NameBlockRequest::Reply>,
                                                  FuzzMessage<Envelope>,
                                                  FuzzMessage<FileQuery>,
                                                  FuzzPackets};

}  // namespace
}  // namespace perfd

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  if (size == 0) return 0;
  perfd::kTargets[data[0] % std::size(perfd::kTargets)](
      {reinterpret_cast<const char*>(data) + 1, size - 1});
  return 0;
}
