#include "object/helper/tabulate_names.h"

#include <algorithm>
#include <array>

#include <absl/container/flat_hash_map.h>

namespace perfd {
namespace {

class NameBlockBuilder {
 public:
  void Add(uint32_t begin, const std::vector<SourceFrame>& frames) {
    uint32_t innermost = NameBlock::kNone;
    if (!frames.empty() && !frames[0].function.empty()) {
      for (const SourceFrame& frame : frames) innermost = CallOf(innermost, frame);
    }
    if (block_.rows.empty() || block_.rows.back().innermost != innermost) {
      block_.rows.push_back({begin, innermost});
    }
  }

  NameBlock Finish() && { return std::move(block_); }

 private:
  uint32_t TextOf(const std::string& text) {
    const auto [known, is_new] = texts_.try_emplace(text, block_.texts.size());
    if (is_new) block_.texts.push_back(text);
    return known->second;
  }

  uint32_t CallOf(uint32_t caller, const SourceFrame& frame) {
    const NameBlock::Call call{caller, TextOf(frame.function), TextOf(frame.file), frame.line};
    const auto [known, is_new] = calls_.try_emplace(
        std::array{caller, call.function, call.file, call.line}, block_.calls.size());
    if (is_new) block_.calls.push_back(call);
    return known->second;
  }

  NameBlock block_;
  absl::flat_hash_map<std::string, uint32_t> texts_;
  absl::flat_hash_map<std::array<uint32_t, 4>, uint32_t> calls_;
};

// The next address at which the symbols may give another name.
uint64_t SameSymbolUntil(Binary& binary, uint64_t address) {
  const std::vector<SymbolTable::Symbol>& all = binary.symbols().functions();
  const auto next = std::ranges::upper_bound(all, address, {}, &SymbolTable::Symbol::address);
  uint64_t until = next == all.end() ? UINT64_MAX : next->address;
  if (const SymbolTable::Symbol* symbol = binary.symbols().Find(address, 0)) {
    until = std::min(until, symbol->address + symbol->size_bytes);
  }
  const std::optional<FrameEntry> entry = binary.eh_frame().Find(address);
  return entry ? std::min(until, entry->end) : until;
}

}  // namespace

NameBlock TabulateNames(Binary& binary, uint64_t block) {
  binary.UseUnpackedDwarf();
  DebugInfo* info = binary.debug_info();
  if (info == nullptr) {
    return {.problem = binary.problem().empty() ? "its debug file has gone" : binary.problem()};
  }
  NameBlockBuilder builder;
  for (uint32_t begin = 0; begin < NameBlock::kBytes;) {
    const std::optional<uint64_t> address =
        binary.elf().AddressOf(block * NameBlock::kBytes + begin);
    uint64_t length = 1;
    if (address && info->Covers(*address)) {
      builder.Add(begin, binary.Locate(*address, true).frames);
      length = std::min(info->SameUntil(*address), SameSymbolUntil(binary, *address)) - *address;
    } else {
      builder.Add(begin, {});
    }
    begin += std::clamp<uint64_t>(length, 1, NameBlock::kBytes);
  }
  NameBlock names = std::move(builder).Finish();
  names.problem = binary.problem();
  return names;
}

}  // namespace perfd
