#include "daemon/object/answer_cache.h"

#include <algorithm>

namespace perfd {
namespace {

constexpr size_t kMaxGeneralRuleBytes = 1 << 20;  // in one block

bool IsSound(const UnwindRule& rule, size_t general_rules) {
  return rule.kind <= UnwindRule::Kind::kLast && rule.cfa_register < kRegisterCount &&
         (rule.kind != UnwindRule::Kind::kGeneral ||
          static_cast<uint32_t>(rule.cfa_offset) < general_rules);
}

// The memory that the block takes, once it is known to be safe to index with.
absl::StatusOr<int64_t> CheckBlock(const RuleBlock& block) {
  bool sound = !block.rows.empty() && block.rows[0].begin == 0 &&
               std::max(block.rows.size(), block.rules.size()) <= RuleBlock::kBytes + 1 &&
               std::ranges::is_sorted(block.rows, {}, &RuleBlock::Row::begin);
  for (const RuleBlock::Row& row : block.rows) sound &= row.rule < block.rules.size();
  for (const UnwindRule& rule : block.rules) sound &= IsSound(rule, block.general.size());
  size_t general_bytes = 0;
  const auto check = [&](const ValueRule& value) {
    sound &= value.target < kRegisterCount && value.source < kRegisterCount;
    general_bytes += sizeof value + value.expression.size();
  };
  for (const GeneralRule& general : block.general) {
    check(general.cfa);
    std::ranges::for_each(general.registers, check);
  }
  if (!sound || general_bytes > kMaxGeneralRuleBytes) {
    return absl::DataLossError("its unwind tables are malformed");
  }
  return sizeof block + std::span(block.rows).size_bytes() + std::span(block.rules).size_bytes() +
         general_bytes;
}

FoundRule RuleInBlock(const std::shared_ptr<const RuleBlock>& block, uint64_t offset) {
  const auto after =
      std::ranges::upper_bound(block->rows, offset % RuleBlock::kBytes, {}, &RuleBlock::Row::begin);
  FoundRule found{.rule = block->rules[std::prev(after)->rule]};
  if (found.rule.kind == UnwindRule::Kind::kGeneral) {
    found.general = {block, &block->general[found.rule.cfa_offset]};
  }
  return found;
}

}  // namespace

std::optional<FoundRule> AnswerCache::FindRule(uint64_t offset) {
  const std::lock_guard lock(mutex_);
  if (const auto block = blocks_.find(offset / RuleBlock::kBytes); block != blocks_.end()) {
    FoundRule found = RuleInBlock(block->second, offset);
    if (found.rule.kind != UnwindRule::Kind::kNone) return found;
  }
  const auto inferred = inferred_.find(offset);
  if (inferred == inferred_.end()) return std::nullopt;
  return FoundRule{.rule = inferred->second};
}

absl::StatusOr<FoundRule> AnswerCache::FetchRule(HelperProcess& helper, const HelperFile& self,
                                                 uint64_t offset, bool in_caller) {
  const uint64_t number = offset / RuleBlock::kBytes;
  std::unique_lock lock(mutex_);
  if (!blocks_.contains(number)) {
    lock.unlock();
    PERFD_ASSIGN(RuleBlock fetched, helper.Ask(self, RulesRequest{number}));
    PERFD_ASSIGN(const int64_t bytes, CheckBlock(fetched));
    const auto block = std::make_shared<const RuleBlock>(std::move(fetched));
    lock.lock();
    if (blocks_.emplace(number, block).second) {
      size_.rules += std::ssize(block->rows);
      size_.rule_bytes += bytes;
    }
  }
  FoundRule found = RuleInBlock(blocks_[number], offset);
  if (found.rule.kind != UnwindRule::Kind::kNone) return found;

  lock.unlock();
  PERFD_ASSIGN(found.rule, helper.Ask(self, InferRuleRequest{offset + in_caller, in_caller}));
  if (!IsSound(found.rule, 0)) return absl::DataLossError("the helper's answer is malformed");
  lock.lock();
  if (inferred_.emplace(offset, found.rule).second) {
    ++size_.rules;
    size_.rule_bytes += 2 * sizeof(decltype(inferred_)::value_type);
  }
  return found;
}

bool AnswerCache::FindNames(std::span<const uint64_t> offsets, ObjectNames& names,
                            std::vector<uint64_t>& missing) {
  const std::lock_guard lock(mutex_);
  names.locations.resize(offsets.size());
  for (size_t i = 0; i < offsets.size(); ++i) {
    if (const auto known = names_.find(offsets[i]); known != names_.end()) {
      names.locations[i] = known->second;
    } else {
      missing.push_back(offsets[i]);
    }
  }
  return missing.empty() && !names_.empty();
}

// Only complete names are kept. The others are cheap, and improve once a debug file is installed.
void AnswerCache::KeepNames(std::span<const uint64_t> offsets, const ObjectNames& names) {
  if (names.naming != Naming::kLines || !names.advice.empty()) return;
  const std::lock_guard lock(mutex_);
  for (size_t i = 0; i < offsets.size(); ++i) {
    if (!names_.emplace(offsets[i], names.locations[i]).second) continue;
    ++size_.names;
    size_.name_bytes += 2 * sizeof(decltype(names_)::value_type);
    for (const SourceFrame& frame : names.locations[i].frames) {
      size_.name_bytes += sizeof frame + frame.function.size() + frame.file.size();
    }
  }
}

AnswerCache::Size AnswerCache::size() {
  const std::lock_guard lock(mutex_);
  return size_;
}

void AnswerCache::DropRules() {
  const std::lock_guard lock(mutex_);
  decltype(blocks_)().swap(blocks_);
  decltype(inferred_)().swap(inferred_);
  size_.rules = size_.rule_bytes = 0;
}

void AnswerCache::DropNames() {
  const std::lock_guard lock(mutex_);
  decltype(names_)().swap(names_);
  size_.names = size_.name_bytes = 0;
}

}  // namespace perfd
