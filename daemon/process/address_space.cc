#include "daemon/process/address_space.h"

namespace perfd {
namespace {

Mapping Slice(Mapping mapping, uint64_t start, uint64_t end) {
  mapping.file_offset = mapping.OffsetOf(start);
  mapping.start = start;
  mapping.end = end;
  return mapping;
}

bool Covers(const Mapping& mapping, uint64_t address, int64_t time_ns) {
  return mapping.start <= address && address < mapping.end && mapping.from_ns <= time_ns &&
         time_ns < mapping.until_ns;
}

}  // namespace

void AddressSpace::Add(Mapping mapping) {
  if (mapping.code != nullptr && !mapping.code->anonymous) ++files_added_;
  if (mapping.start >= mapping.end) return;
  for (auto it = current_.upper_bound(mapping.start);
       it != current_.end() && it->second.start < mapping.end;
       it = current_.upper_bound(mapping.start)) {
    const Mapping old = std::move(it->second);
    current_.erase(it);
    if (old.start < mapping.start) current_[mapping.start] = Slice(old, old.start, mapping.start);
    if (old.end > mapping.end) current_[old.end] = Slice(old, mapping.end, old.end);
    Mapping covered =
        Slice(old, std::max(old.start, mapping.start), std::min(old.end, mapping.end));
    covered.until_ns = mapping.from_ns;
    if (covered.from_ns < covered.until_ns) replaced_.push_back(std::move(covered));
  }
  const uint64_t end = mapping.end;
  current_[end] = std::move(mapping);
}

const Mapping* AddressSpace::Find(uint64_t address, int64_t time_ns) const {
  const auto it = current_.upper_bound(address);
  if (it == current_.end() || address < it->second.start) return nullptr;
  if (it->second.from_ns <= time_ns) return &it->second;
  for (const Mapping& mapping : replaced_) {
    if (Covers(mapping, address, time_ns)) return &mapping;
  }
  return nullptr;
}

const Mapping* AddressSpace::FileBelow(uint64_t address) const {
  constexpr uint64_t kFurthestGlobalBytes = uint64_t{2} << 30;  // the reach of compiled code
  const auto above = current_.upper_bound(address);
  if (above == current_.begin()) return nullptr;
  const Mapping& below = std::prev(above)->second;
  return below.code->file != nullptr && address - below.end < kFurthestGlobalBytes ? &below
                                                                                   : nullptr;
}

void AddressSpace::Forget(int64_t before_ns) {
  std::erase_if(replaced_, [&](const Mapping& mapping) { return mapping.until_ns < before_ns; });
}

AddressSpace AddressSpace::At(int64_t time_ns) const {
  AddressSpace child;
  const auto inherit = [&](Mapping mapping) {
    if (!Covers(mapping, mapping.start, time_ns)) return;
    mapping.until_ns = Mapping().until_ns;
    child.current_.emplace_hint(child.current_.end(), mapping.end, mapping);
  };
  for (const auto& [end, mapping] : current_) inherit(mapping);
  for (const Mapping& mapping : replaced_) inherit(mapping);
  return child;
}

}  // namespace perfd
