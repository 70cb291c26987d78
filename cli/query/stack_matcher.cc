#include "cli/query/stack_matcher.h"

#include "cli/filter/filters.h"

namespace perfd {

void KnownLateNames::Add(const DecodedBatch& decoded) {
  TableImporter import(decoded.tables, builder_);
  for (const LateName& name : decoded.batch.late_names) {
    const JitAddress& address = decoded.tables[name.address];
    frames_.try_emplace({address.process, address.address}, import(name.frame));
  }
}

FrameId KnownLateNames::Find(const JitAddress& address) const {
  const auto found = frames_.find(std::pair(address.process, address.address));
  return found == frames_.end() ? FrameId{} : found->second;
}

void StackMatcher::Update(const DecodedBatch& decoded, const KnownLateNames& late_names) {
  if (empty()) return;
  const Tables& tables = decoded.tables;
  if (decoded.starts_segment || frames_.empty()) {
    frames_ = {false};
    stacks_.clear();
  }
  while (frames_.size() < tables.frames.size()) {
    const Frame& frame = tables.frames[frames_.size()];
    const FrameId named = frame.awaits_name == JitAddressId{}
                              ? FrameId{}
                              : late_names.Find(tables[frame.awaits_name]);
    frames_.push_back(named == FrameId{} ? Judge(tables, frame)
                                         : Judge(late_names.tables(), late_names.tables()[named]));
  }
  MarkStacksContaining(
      tables, [&](FrameId frame) { return Matches(frame); }, stacks_);
}

bool StackMatcher::Judge(const Tables& tables, const Frame& frame) {
  bool any = false;
  for (size_t i = 0; i < patterns_.size(); ++i) {
    if (patterns_[i].Matches(tables, frame)) any = matched_[i] = true;
  }
  return any;
}

void StackMatcher::WarnOfUnmatched(Warnings& warnings) const {
  for (size_t i = 0; i < patterns_.size(); ++i) {
    if (!matched_[i]) warnings.push_back(MatchesNothing(flag_, patterns_[i].text()));
  }
}

}  // namespace perfd
