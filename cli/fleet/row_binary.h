// ClickHouse's RowBinary format: values end to end, numbers little-endian, and strings and arrays
// after a varint of their length.
#pragma once

#include <bit>
#include <cstdint>
#include <cstring>
#include <functional>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

namespace perfd {

static_assert(std::endian::native == std::endian::little);

template <class Value>
concept FixedWidth = std::is_arithmetic_v<Value> || std::is_enum_v<Value>;

class RowWriter {
 public:
  // Each value's type must be as wide as its column's.
  template <class... Values>
  RowWriter& Add(const Values&... values) {
    (Write(values), ...);
    return *this;
  }
  // Values that another writer has encoded.
  void Append(std::string_view bytes) { bytes_ += bytes; }

  const std::string& bytes() const { return bytes_; }
  // Names the values by their content. Servers store it, so it must never change.
  uint64_t Hash() const;

 private:
  template <FixedWidth Value>
  void Write(Value value) {
    bytes_.append(reinterpret_cast<const char*>(&value), sizeof(value));
  }
  template <class Element>
  void Write(const std::vector<Element>& array) {
    WriteLength(array.size());
    for (const Element& element : array) Write(element);
  }
  void Write(std::string_view text);
  void WriteLength(size_t length);

  std::string bytes_;
};

class RowReader {
 public:
  explicit RowReader(std::string_view bytes) : rest_(bytes) {}
  // For bytes that come in pieces. Each lasts until the next call, and an empty one is the end.
  explicit RowReader(std::function<std::string_view()> next_piece)
      : next_piece_(std::move(next_piece)) {}

  bool more();
  // Whether a value ran past the end. That one and all after it are left empty.
  bool overran() const { return overran_; }

  template <class... Values>
  void Get(Values&... values) {
    (Read(values), ...);
  }

 private:
  template <FixedWidth Value>
  void Read(Value& value) {
    value = {};
    const std::string_view bytes = Take(sizeof(value));
    if (!bytes.empty()) std::memcpy(&value, bytes.data(), sizeof(value));
  }
  template <class Element>
  void Read(std::vector<Element>& array) {
    array.clear();
    for (size_t left = ReadLength(); left > 0 && !overran_; --left) Read(array.emplace_back());
  }
  void Read(std::string& text) { text = Take(ReadLength()); }
  size_t ReadLength();
  std::string_view Take(size_t size_bytes);

  std::function<std::string_view()> next_piece_;
  std::string_view rest_;
  std::string joined_;  // a value that lies in several pieces
  bool overran_ = false;
};

}  // namespace perfd
