// The layouts are those of runtime/type.go, and of internal/abi from Go 1.21.
#include "object/helper/go_runtime.h"

#include <absl/container/flat_hash_map.h>

#include "object/helper/relocations.h"
#include "object/protocol/cursor.h"

namespace perfd {
namespace {

constexpr size_t kMostGoFields = 256;
constexpr size_t kMostWaitReasons = 64;
constexpr size_t kLongestGoName = 64;

struct GoStructType {
  uint64_t size_bytes, pointer_bytes;
  uint32_t hash;
  uint8_t flags, alignment, field_alignment, kind;
  uint64_t equal, pointer_mask;
  uint32_t name, pointer_type;  // as offsets in the types
  uint64_t package, fields, field_count;
};

// A byte of flags, the length, and the text.
std::string_view GoNameIn(std::string_view bytes) {
  Cursor in(bytes, 1);
  return in.Bytes(in.Uleb());
}

// A struct shares its name with the type of pointers to it. By that name's offset.
absl::flat_hash_map<uint32_t, std::string> FindTypeNames(std::string_view types,
                                                         const std::vector<std::string>& wanted) {
  absl::flat_hash_map<uint32_t, std::string> names;
  for (const std::string& name : wanted) {
    const std::string stored = static_cast<char>(name.size() + 1) + ("*" + name);
    if (const size_t at = types.find(stored, 1); at != types.npos) names[at - 1] = name;
  }
  return names;
}

std::vector<GoField> FindGoFields(const ElfFile& file, const GoTable::Module& module,
                                  const std::vector<std::string>& structs) {
  constexpr uint8_t kStruct = 25;
  const std::string types = LoadedBytes(file, module.types, module.types_bytes);
  auto names = FindTypeNames(types, structs);
  std::vector<GoField> fields;
  for (size_t at = 0; at < types.size() && !names.empty(); at += kWordBytes) {
    const auto type = ReadAt<GoStructType>(types, at);
    if (type.kind % 32 != kStruct || type.field_count > kMostGoFields) continue;
    const auto name = names.extract(type.name);
    if (!name) continue;
    Cursor in(types, type.fields - module.types);
    for (uint64_t i = 0; i < type.field_count; ++i) {
      const auto [field, field_type, offset] = in.Read<std::array<uint64_t, 3>>();
      const std::string_view text = GoNameIn(file.BytesAt(field)).substr(0, kLongestGoName);
      fields.push_back({name.mapped() + "." + std::string(text), offset});
    }
  }
  return fields;
}

// An array of strings, whose second has been the same in every release.
std::vector<std::string> FindWaitReasons(const ElfFile& file, const GoTable::Module& module) {
  constexpr std::string_view kSecondReason = "GC assist marking";
  const std::string data = LoadedBytes(file, module.data, module.data_bytes);
  const auto text_at = [&](size_t at) {
    const auto [address, length] = ReadAt<std::array<uint64_t, 2>>(data, at);
    return length > kLongestGoName ? "" : file.BytesAt(address).substr(0, length);
  };
  for (size_t at = 0; at < data.size(); at += kWordBytes) {
    if (ReadAt<uint64_t>(data, at + kWordBytes) != kSecondReason.size()) continue;
    if (text_at(at) != kSecondReason) continue;
    std::vector<std::string> reasons(1);
    for (; reasons.size() < kMostWaitReasons; at += 2 * kWordBytes) {
      reasons.emplace_back(text_at(at));
    }
    return reasons;
  }
  return {};
}

// After a header, the section has a text such as "go1.21.3" or "devel go1.22-a1b2c3".
uint32_t MinorGoVersion(const ElfFile& file) {
  constexpr size_t kHeaderBytes = 32;
  constexpr std::string_view kStart = "go1.";
  Cursor in(file.Stored(*file.Find(".go.buildinfo")), kHeaderBytes);
  const std::string version(in.Bytes(in.Uleb()));
  const size_t at = version.find(kStart);
  return at == version.npos ? 0 : std::strtoul(&version[at + kStart.size()], nullptr, 10);
}

}  // namespace

GoRuntimeRequest::Reply DescribeGoRuntime(const ElfFile& file, const GoTable& table,
                                          const GoRuntimeRequest& request) {
  const GoTable::Module& module = table.module();
  return {MinorGoVersion(file),
          module.bss,
          module.bss_bytes,
          FindGoFields(file, module, request.structs),
          table.RangesOf(request.functions),
          FindWaitReasons(file, module)};
}

}  // namespace perfd
