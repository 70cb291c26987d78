// Reads V8's objects. A pointer to one is its address plus one, and a small integer is in the upper
// half of its word.
#pragma once

#include <functional>
#include <vector>

#include "daemon/process/target_memory.h"

namespace perfd::v8 {

// A row of a table of source positions.
struct Position {
  int32_t code_offset = 0;
  uint64_t bits = 0;

  // These are -1 for none.
  int32_t script_offset() const { return static_cast<int32_t>(bits >> 1 & 0x3fffffff) - 1; }
  int32_t inlining() const { return static_cast<int32_t>(bits >> 31 & 0xffff) - 1; }
};

// Takes a number of seven bits a byte, the lowest first, from the front.
uint64_t TakeNumber(std::string_view& bytes);

class Heap {
 public:
  static constexpr uint16_t kNoType = 0xffff;

  explicit Heap(TargetMemory& memory) : memory_(memory) {}

  TargetMemory& memory() const { return memory_; }
  template <class T = uint64_t>
  T Field(uint64_t object, uint64_t offset) const {
    return memory_.At<T>(object - 1 + offset);
  }
  int32_t Integer(uint64_t object, uint64_t offset) const {
    return Field<int32_t>(object, offset + 4);
  }
  uint16_t TypeOf(uint64_t object) const;
  // 0 if the array is shorter. A weak pointer comes as a plain one.
  uint64_t Item(uint64_t array, uint64_t index) const;
  // Of an array of bytes, whose data is at this offset.
  std::string Bytes(uint64_t array, uint64_t data = 16) const;
  std::vector<Position> Positions(uint64_t table) const;

  // Gives a string's characters in order, in pieces whose characters have one or two bytes. False
  // if it is no string, or is longer than `most` characters.
  using PieceTaker = std::function<void(std::string_view bytes, size_t width)>;
  bool ReadString(uint64_t string, uint64_t most, const PieceTaker& take) const;
  // As UTF-8. Empty if it is no string.
  std::string Name(uint64_t string) const;

 private:
  bool ReadCharacters(uint64_t address, uint64_t count, size_t width, const PieceTaker& take) const;

  TargetMemory& memory_;
};

}  // namespace perfd::v8
