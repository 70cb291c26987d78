// Reads little-endian and LEB128 numbers from untrusted bytes.
#pragma once

#include <cstdint>
#include <cstring>
#include <string_view>

namespace perfd {

// A read past the end gives zeros, and the cursor stays failed: check once, afterwards.
class Cursor {
 public:
  explicit Cursor(std::string_view bytes, uint64_t position = 0) : bytes_(bytes) { Seek(position); }

  bool failed() const { return failed_; }
  bool More() const { return position_ < bytes_.size(); }
  uint64_t position() const { return position_; }

  void Fail() {
    failed_ = true;
    position_ = bytes_.size();
  }
  void Seek(uint64_t position) {
    position_ = position;
    if (failed_ || position > bytes_.size()) Fail();
  }

  std::string_view Bytes(uint64_t count) {
    if (count > bytes_.size() - position_) {
      Fail();
      return {};
    }
    position_ += count;
    return {bytes_.data() + position_ - count, count};
  }
  std::string_view Rest() { return Bytes(bytes_.size() - position_); }
  // Up to a NUL, which is skipped.
  std::string_view Text() {
    const std::string_view text = Bytes(bytes_.find('\0', position_) - position_);
    Bytes(1);
    return text;
  }

  template <class T>
  T Read() {
    T value{};
    const std::string_view bytes = Bytes(sizeof value);
    if (!bytes.empty()) std::memcpy(&value, bytes.data(), sizeof value);
    return value;
  }
  uint64_t Uleb() { return Leb(false); }
  int64_t Sleb() { return static_cast<int64_t>(Leb(true)); }

 private:
  uint64_t Leb(bool is_signed) {
    uint64_t value = 0;
    for (int shift = 0; shift < 64; shift += 7) {
      const auto byte = Read<uint8_t>();
      value |= uint64_t{byte & 0x7fU} << shift;
      if (byte >= 0x80) continue;
      if (is_signed && byte >= 0x40 && shift < 57) value |= ~uint64_t{0} << (shift + 7);
      return value;
    }
    Fail();
    return 0;
  }

  std::string_view bytes_;
  uint64_t position_ = 0;
  bool failed_ = false;
};

// The value at an offset, or zero if it lies outside.
template <class T>
T ReadAt(std::string_view bytes, uint64_t offset) {
  return Cursor(bytes, offset).Read<T>();
}

}  // namespace perfd
