#pragma once

#include <cstdint>
#include <string>

namespace perfd {

// A column of integers for the page, which reads it far faster than as many JSON numbers.
class PageColumn {
 public:
  void Add(int64_t value);
  uint32_t size() const { return size_; }

  // A JSON string: base64 of a zlib stream of varints. Each is the size of the step from the value
  // before, shifted left to make room for its sign.
  std::string Json() const;

 private:
  std::string varints_;
  int64_t previous_ = 0;
  uint32_t size_ = 0;
};

}  // namespace perfd
