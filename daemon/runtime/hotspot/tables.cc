#include "daemon/runtime/hotspot/tables.h"

namespace perfd::hotspot {
namespace {

constexpr int kMostRows = 4096;
constexpr size_t kLongestName = 128;

}  // namespace

std::vector<std::string> Tables::Symbols() {
  return {"gHotSpotVMStructs",
          "gHotSpotVMStructEntryArrayStride",
          "gHotSpotVMStructEntryTypeNameOffset",
          "gHotSpotVMStructEntryFieldNameOffset",
          "gHotSpotVMStructEntryIsStaticOffset",
          "gHotSpotVMStructEntryOffsetOffset",
          "gHotSpotVMStructEntryAddressOffset",
          "gHotSpotVMTypes",
          "gHotSpotVMTypeEntryArrayStride",
          "gHotSpotVMTypeEntryTypeNameOffset",
          "gHotSpotVMTypeEntrySizeOffset"};
}

Tables::Tables(TargetMemory& memory, const DefinedSymbols& symbols, uint64_t bias) {
  const auto value = [&](const std::string& name) {
    const auto found = symbols.find("gHotSpotVM" + name);
    return found == symbols.end() ? 0 : memory.At(bias + found->second.address);
  };
  const auto text = [&](uint64_t address) { return memory.Text(memory.At(address), kLongestName); };
  const auto for_each_row = [&](const std::string& table, const auto& take) {
    const uint64_t stride = value(table + "EntryArrayStride");
    const uint64_t type_at = value(table + "EntryTypeNameOffset");
    uint64_t row = value(table + "s");
    for (int count = 0; stride != 0 && count < kMostRows; ++count, row += stride) {
      const std::string type = text(row + type_at);
      if (type.empty()) return;
      take(type, row);
    }
  };

  const uint64_t field_at = value("StructEntryFieldNameOffset");
  const uint64_t is_static_at = value("StructEntryIsStaticOffset");
  const uint64_t offset_at = value("StructEntryOffsetOffset");
  const uint64_t address_at = value("StructEntryAddressOffset");
  for_each_row("Struct", [&](const std::string& type, uint64_t row) {
    const bool is_static = memory.At<int32_t>(row + is_static_at) != 0;
    values_[type + "::" + text(row + field_at)] =
        memory.At(row + (is_static ? address_at : offset_at));
  });
  const uint64_t size_at = value("TypeEntrySizeOffset");
  for_each_row("Type", [&](const std::string& type, uint64_t row) {
    values_[type] = memory.At(row + size_at);
  });
}

std::optional<uint64_t> Tables::Find(Names names) const {
  for (const std::string_view name : names) {
    if (const auto found = values_.find(std::string(name)); found != values_.end()) {
      return found->second;
    }
  }
  return std::nullopt;
}

uint64_t Tables::Need(Names names) {
  const std::optional<uint64_t> value = Find(names);
  if (!value) missing_ = *names.begin();
  return value.value_or(0);
}

uint32_t Numbers::Unsigned() {
  constexpr uint32_t kFirstToGoOn = 192;
  uint32_t sum = 0;
  for (int shift = 0; shift <= 24; shift += 6) {
    const uint32_t byte = Byte();
    if (byte < excluded_) return 0;
    sum += (byte - excluded_) << shift;
    if (byte < kFirstToGoOn) break;
  }
  return sum;
}

uint32_t Numbers::Signed() {
  const uint32_t value = Unsigned();
  return (value >> 1) ^ -(value & 1);
}

}  // namespace perfd::hotspot
