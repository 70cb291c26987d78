// JSON, written as text: a tree of a million rows would cost many times their size.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace perfd {

std::string JsonString(std::string_view text);
// The elements are JSON already.
std::string JsonArray(const std::vector<std::string>& elements, std::string_view separator = ", ");

class JsonObject {
 public:
  JsonObject& Text(std::string_view key, std::string_view text);
  JsonObject& TextOrNull(std::string_view key, std::string_view text);  // null if it is empty
  JsonObject& Integer(std::string_view key, __int128_t value);
  JsonObject& Number(std::string_view key, double value);
  JsonObject& Bool(std::string_view key, bool value);
  JsonObject& Raw(std::string_view key, std::string_view json);
  JsonObject& Merge(const JsonObject& other);

  const std::string& members() const { return members_; }
  std::string str() const { return "{" + members_ + "}"; }

 private:
  std::string members_;
};

}  // namespace perfd
