#include "object/helper/tabulate_rules.h"

#include <algorithm>
#include <bit>
#include <map>

#include <absl/container/flat_hash_map.h>

#include "object/helper/frame_program.h"
#include "object/helper/instruction_set.h"

namespace perfd {
namespace {

// A rule for each byte of a block. Later rules cover earlier ones.
class BlockBuilder {
 public:
  explicit BlockBuilder(uint64_t block) : block_offset_(block * RuleBlock::kBytes) { IndexOf({}); }

  // Turns to the part of the block that the segment holds, if there is one.
  bool Select(const Elf64_Phdr& segment) {
    const uint64_t first = std::max(block_offset_, segment.p_offset);
    const uint64_t last =
        std::min(block_offset_ + RuleBlock::kBytes, segment.p_offset + segment.p_filesz);
    begin_ = first - segment.p_offset + segment.p_vaddr;
    end_ = begin_ + (last - first);
    position_ = first - block_offset_;
    return first < last && begin_ < end_;
  }
  uint64_t begin() const { return begin_; }
  uint64_t end() const { return end_; }

  void Cover(uint64_t from, uint64_t to, const UnwindRule& rule) {
    from = std::max(from, begin_);
    to = std::min(to, end_);
    if (from < to) std::fill_n(&bytes_[position_ + (from - begin_)], to - from, IndexOf(rule));
  }

  void Cover(const ElfFile& file, const FrameEntry& entry) {
    RunFrameProgram(entry, end_, [&](uint64_t from, uint64_t to, const FrameRow& row) {
      if (to <= begin_) return;
      // OCaml's switches of stack claim to be signal frames, to get past a check of gdb's. A real
      // one restores the stack pointer.
      const bool signal_frame =
          entry.signal_frame && row.registers[kStackPointer].how != ValueRule::How::kUnchanged;
      std::optional<UnwindRule> compact = signal_frame ? std::nullopt : row.Compact();
      Cover(from, to, compact ? *compact : Refer(row, signal_frame));
      if (to == entry.end && compact && compact->kind == UnwindRule::Kind::kPlain &&
          !CallMayEndAt(file, to)) {
        compact->kind = UnwindRule::Kind::kBeforeEntry;
        Cover(to - 1, to, *compact);
      }
    });
  }

  RuleBlock Finish() && {
    for (size_t i = 0; i < bytes_.size(); ++i) {
      if (i == 0 || bytes_[i] != bytes_[i - 1])
        block_.rows.push_back({static_cast<uint16_t>(i), bytes_[i]});
    }
    return std::move(block_);
  }

 private:
  uint16_t IndexOf(const UnwindRule& rule) {
    if (block_.rules.size() == RuleBlock::kBytes) return 0;
    const auto [known, is_new] =
        indexes_.try_emplace(std::bit_cast<RuleKey>(rule), block_.rules.size());
    if (is_new) block_.rules.push_back(rule);
    return known->second;
  }

  UnwindRule Refer(const FrameRow& row, bool signal_frame) {
    GeneralRule general = row.General();
    general.signal_frame = signal_frame;
    const auto [known, is_new] =
        general_indexes_.try_emplace(wire::Encode(general), block_.general.size());
    if (is_new) block_.general.push_back(std::move(general));
    return {.cfa_offset = known->second, .kind = UnwindRule::Kind::kGeneral};
  }

  using RuleKey = std::array<uint32_t, sizeof(UnwindRule) / sizeof(uint32_t)>;
  const uint64_t block_offset_;
  uint64_t begin_ = 0;  // addresses
  uint64_t end_ = 0;
  size_t position_ = 0;  // of `begin_` in the block
  std::array<uint16_t, RuleBlock::kBytes> bytes_{};
  RuleBlock block_;
  absl::flat_hash_map<RuleKey, uint16_t> indexes_;
  std::map<std::string, int32_t> general_indexes_;
};

// The entry of makecontext's trampoline leads nowhere.
bool IsPlantedRoot(const ElfFile& file, const FrameEntry& entry) {
  constexpr size_t kMaxInstructionBytes = 16;  // so that most functions' pages are left alone
  return entry.instructions.size() <= kMaxInstructionBytes &&
         IsContextTrampoline(file, entry.begin);
}

// Its rules are then inferred.
bool MisleadsNewThread(const ElfFile& file, const FrameEntry& entry) {
  constexpr uint64_t kMaxCloneBytes = 128;
  constexpr size_t kMaxInstructionBytes = 8;
  return entry.instructions.size() <= kMaxInstructionBytes &&
         entry.end - entry.begin <= kMaxCloneBytes && SplitsThreads(file, entry.begin, entry.end);
}

}  // namespace

RuleBlock TabulateRules(Binary& binary, uint64_t block) {
  BlockBuilder builder(block);
  for (const Elf64_Phdr& segment : binary.elf().segments()) {
    if (!IsCode(segment) || !builder.Select(segment)) continue;
    binary.debug_frame().ForEach(builder.begin(), builder.end(), [&](const FrameEntry& entry) {
      builder.Cover(binary.elf(), entry);
    });
    binary.eh_frame().ForEach(builder.begin(), builder.end() + 1, [&](const FrameEntry& entry) {
      if (MisleadsNewThread(binary.elf(), entry)) return;
      if (!IsPlantedRoot(binary.elf(), entry)) return builder.Cover(binary.elf(), entry);
      builder.Cover(entry.begin - 1, entry.end, {.kind = UnwindRule::Kind::kPlantedRoot});
    });
    if (const GoTable* go = binary.go()) {
      go->ForEachRule(builder.begin(), builder.end(),
                      [&](uint64_t from, uint64_t to, const UnwindRule& rule) {
                        builder.Cover(from, to, rule);
                      });
    }
  }
  return std::move(builder).Finish();
}

}  // namespace perfd
