#include "cli/text/json.h"

#include <fmt/ranges.h>
#include <nlohmann/json.hpp>

namespace perfd {

std::string JsonString(std::string_view text) {
  // ASCII only, so that no name can act on a terminal that the output is sent to.
  return nlohmann::json(text).dump(-1, ' ', true, nlohmann::json::error_handler_t::replace);
}

std::string JsonArray(const std::vector<std::string>& elements, std::string_view separator) {
  return fmt::format("[{}]", fmt::join(elements, separator));
}

JsonObject& JsonObject::Text(std::string_view key, std::string_view text) {
  return Raw(key, JsonString(text));
}

JsonObject& JsonObject::TextOrNull(std::string_view key, std::string_view text) {
  return text.empty() ? Raw(key, "null") : Text(key, text);
}

JsonObject& JsonObject::Integer(std::string_view key, __int128_t value) {
  return Raw(key, fmt::to_string(value));
}

JsonObject& JsonObject::Number(std::string_view key, double value) {
  return Raw(key, nlohmann::json(value).dump());
}

JsonObject& JsonObject::Bool(std::string_view key, bool value) {
  return Raw(key, value ? "true" : "false");
}

JsonObject& JsonObject::Raw(std::string_view key, std::string_view json) {
  if (!members_.empty()) members_ += ", ";
  members_.append(JsonString(key)).append(": ").append(json);
  return *this;
}

JsonObject& JsonObject::Merge(const JsonObject& other) {
  if (!members_.empty() && !other.members_.empty()) members_ += ", ";
  members_ += other.members_;
  return *this;
}

}  // namespace perfd
