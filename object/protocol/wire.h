// Messages between the helper and its clients, which are of one build and on one machine. A
// message is a struct that lists its fields with PERFD_FIELDS. A field is a number, an enum, a
// struct without padding, a string, a vector or another message. tests/fuzz/wire_fuzzer.cc tries
// every type of message.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <vector>

#include "base/status.h"

#define PERFD_FIELDS(...)                         \
  auto Fields() { return std::tie(__VA_ARGS__); } \
  auto Fields() const { return std::tie(__VA_ARGS__); }

namespace perfd::wire {

template <class T>
concept Message = requires(T value) {
  value.Fields();
};
template <class T>
concept Bytes = std::has_unique_object_representations_v<T> && !Message<T>;

template <class T>
void Put(std::string& out, const T& value) {
  if constexpr (Message<T>) {
    std::apply([&](const auto&... fields) { (Put(out, fields), ...); }, value.Fields());
  } else if constexpr (Bytes<T>) {
    out.append(reinterpret_cast<const char*>(&value), sizeof value);
  } else {
    Put(out, static_cast<uint32_t>(value.size()));
    if constexpr (Bytes<typename T::value_type>) {
      out.append(reinterpret_cast<const char*>(value.data()), value.size() * sizeof value[0]);
    } else {
      for (const auto& element : value) Put(out, element);
    }
  }
}

template <class T>
std::string Encode(const T& message) {
  std::string bytes;
  Put(bytes, message);
  return bytes;
}

inline bool TakeBytes(std::string_view& in, void* to, size_t size) {
  if (in.copy(static_cast<char*>(to), size) < size) return false;
  in.remove_prefix(size);
  return true;
}

// The bytes are untrusted: an enum may hold any number afterwards. No more is allocated than the
// bytes that are left could fill.
template <class T>
bool Take(std::string_view& in, T& value) {
  if constexpr (Message<T>) {
    return std::apply([&](auto&... fields) { return (Take(in, fields) && ...); }, value.Fields());
  } else if constexpr (std::is_same_v<T, bool>) {
    uint8_t byte = 0;
    const bool taken = Take(in, byte);
    value = byte != 0;
    return taken && byte <= 1;
  } else if constexpr (Bytes<T>) {
    return TakeBytes(in, &value, sizeof value);
  } else {
    using Element = typename T::value_type;
    static_assert(!std::is_empty_v<Element>, "any count of these would fit");
    static const size_t kLeastElementBytes = Encode(Element{}).size();
    uint32_t count = 0;
    if (!Take(in, count) || count > in.size() / kLeastElementBytes) return false;
    value.resize(count);
    if constexpr (Bytes<Element>) {
      return TakeBytes(in, value.data(), count * sizeof value[0]);
    } else {
      return std::ranges::all_of(value, [&](Element& element) { return Take(in, element); });
    }
  }
}

template <class T>
absl::StatusOr<T> Decode(std::string_view bytes) {
  T message{};
  if (!Take(bytes, message) || !bytes.empty()) return absl::DataLossError("a malformed message");
  return message;
}

}  // namespace perfd::wire
