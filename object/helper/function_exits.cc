#include <Zydis/Zydis.h>

#include <algorithm>
#include <set>

#include "object/helper/probe_sites.h"
#include "object/helper/rules.h"

namespace perfd {
namespace {

// These probes also trap the other callers of that code, and older kernels are slow to remove each.
constexpr size_t kMostFollowedExits = 32;
constexpr size_t kMostCallSites = 32;
constexpr uint64_t kDirectCallBytes = 5;

struct Extent {
  uint64_t begin = 0;
  uint64_t end = 0;
  bool Holds(uint64_t address) const { return address >= begin && address < end; }
};

std::optional<Extent> ExtentAround(Binary& binary, uint64_t address) {
  if (const SymbolTable::Symbol* symbol = binary.symbols().Find(address, 0)) {
    return Extent{symbol->address, symbol->address + symbol->size_bytes};
  }
  const std::optional<FrameEntry> entry = binary.eh_frame().Find(address);
  if (!entry || !PltTarget(binary.elf(), address).empty()) return std::nullopt;
  return Extent{entry->begin, entry->end};
}

// An instruction that does not lead to the next.
struct Transfer {
  enum class Kind : uint8_t { kReturn, kCall, kJump, kIndirectJump };
  Kind kind{};
  uint64_t address = 0;
  uint64_t target = 0;  // of a direct call or jump
  bool conditional = false;
};

// A switch jumps through a table of addresses, or adds an entry of its table to the table's place.
bool IsSwitch(const ZydisDecodedOperand& target, ZydisRegister last_sum) {
  if (target.type == ZYDIS_OPERAND_TYPE_REGISTER) return target.reg.value == last_sum;
  return target.mem.base == ZYDIS_REGISTER_NONE && target.mem.index != ZYDIS_REGISTER_NONE;
}

// Nothing unless all of it is instructions: a breakpoint anywhere else would corrupt the program.
std::optional<std::vector<Transfer>> TransfersIn(const ElfFile& file, Extent extent) {
  ZydisDecoder decoder;
  ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
  std::vector<Transfer> transfers;
  ZydisRegister last_sum = ZYDIS_REGISTER_NONE;
  ZydisDecodedInstruction instruction;
  ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
  for (uint64_t at = extent.begin; at < extent.end; at += instruction.length) {
    const std::string_view code = file.BytesAt(at).substr(0, extent.end - at);
    if (!ZYAN_SUCCESS(
            ZydisDecoderDecodeFull(&decoder, code.data(), code.size(), &instruction, operands))) {
      return std::nullopt;
    }
    const ZydisInstructionCategory category = instruction.meta.category;
    const bool jump = category == ZYDIS_CATEGORY_COND_BR || category == ZYDIS_CATEGORY_UNCOND_BR;
    if (category == ZYDIS_CATEGORY_RET) {
      transfers.push_back({Transfer::Kind::kReturn, at});
    } else if (!jump && category != ZYDIS_CATEGORY_CALL) {
      if (instruction.mnemonic == ZYDIS_MNEMONIC_ADD &&
          operands[0].type == ZYDIS_OPERAND_TYPE_REGISTER &&
          operands[1].type == ZYDIS_OPERAND_TYPE_REGISTER) {
        last_sum = operands[0].reg.value;
      }
      continue;
    } else if (instruction.raw.imm[0].is_relative != 0) {
      transfers.push_back({jump ? Transfer::Kind::kJump : Transfer::Kind::kCall, at,
                           at + instruction.length + instruction.raw.imm[0].value.s,
                           category == ZYDIS_CATEGORY_COND_BR});
    } else if (instruction.mnemonic == ZYDIS_MNEMONIC_JMP && !IsSwitch(operands[0], last_sum)) {
      transfers.push_back({Transfer::Kind::kIndirectJump, at});
    }
    last_sum = ZYDIS_REGISTER_NONE;
  }
  return transfers;
}

// A jump from within a frame is no tail call, but one such as an interpreter's dispatch.
bool HasFrameAt(Binary& binary, uint64_t offset) {
  const RuleBlock block = TabulateRules(binary, offset / RuleBlock::kBytes);
  const auto after =
      std::ranges::upper_bound(block.rows, offset % RuleBlock::kBytes, {}, &RuleBlock::Row::begin);
  const UnwindRule& rule = block.rules[std::prev(after)->rule];
  return rule.kind == UnwindRule::Kind::kPlain &&
         (rule.cfa_register != kRsp || rule.cfa_offset != sizeof(uint64_t));
}

class ExitFinder {
 public:
  ExitFinder(Binary& binary, uint64_t entry, ProbedFunction& function)
      : binary_(binary), entry_(entry), function_(function) {}

  // Adds the exits of the function or part around the address. False if it cannot be read.
  bool Follow(uint64_t address) {
    const std::optional<Extent> extent = ExtentAround(binary_, address);
    if (!extent) return false;
    if (followed_.contains(extent->begin)) return true;
    if (std::max(followed_.size(), function_.returns.size()) >= kMostFollowedExits) return false;
    const auto transfers = TransfersIn(binary_.elf(), *extent);
    if (!transfers) return false;
    followed_.insert(extent->begin);
    for (const Transfer& transfer : *transfers) Add(transfer, *extent);
    return true;
  }

  void AddCallSites() {
    for (const Elf64_Phdr& segment : binary_.elf().segments()) {
      const std::string_view code = IsCode(segment) ? binary_.elf().BytesAt(segment.p_vaddr) : "";
      for (size_t at = code.find('\xe8'); at != code.npos; at = code.find('\xe8', at + 1)) {
        const uint64_t call = segment.p_vaddr + at;
        if (call + kDirectCallBytes + ReadAt<int32_t>(code, at + 1) == entry_ &&
            function_.returned_to.size() < kMostCallSites && IsCallThatReturns(call)) {
          function_.returned_to.push_back(OffsetOf(call + kDirectCallBytes));
        }
      }
    }
  }

 private:
  uint64_t OffsetOf(uint64_t address) const { return binary_.elf().OffsetOf(address).value_or(0); }

  void Add(const Transfer& transfer, Extent extent) {
    const uint64_t offset = OffsetOf(transfer.address);
    if (transfer.kind == Transfer::Kind::kReturn) function_.returns.push_back(offset);
    if (transfer.kind == Transfer::Kind::kIndirectJump && !HasFrameAt(binary_, offset)) {
      function_.jumps_away.push_back(offset);
    }
    if (transfer.kind != Transfer::Kind::kJump) return;
    function_.loops |= transfer.target == entry_;
    if (extent.Holds(transfer.target) || Follow(transfer.target)) return;
    // A probe on a conditional jump cannot tell whether it is taken, but one on its target can.
    function_.jumps_away.push_back(transfer.conditional ? OffsetOf(transfer.target) : offset);
  }

  bool IsCallThatReturns(uint64_t address) {
    const std::optional<Extent> extent = ExtentAround(binary_, address);
    if (!extent || !extent->Holds(address + kDirectCallBytes)) return false;
    const auto transfers = TransfersIn(binary_.elf(), *extent);
    return transfers && std::ranges::count(*transfers, address, &Transfer::address) > 0;
  }

  Binary& binary_;
  const uint64_t entry_;
  ProbedFunction& function_;
  std::set<uint64_t> followed_;
};

}  // namespace

void FindExits(Binary& binary, uint64_t address, const std::vector<uint64_t>& cold_parts,
               ProbedFunction& function) {
  ExitFinder finder(binary, address, function);
  if (!finder.Follow(address)) {
    function.refusal = "its end is unknown, or not all of it is instructions";
    return;
  }
  for (const uint64_t part : cold_parts) finder.Follow(part);
  std::erase(function.jumps_away, 0);
  if (!function.jumps_away.empty()) finder.AddCallSites();
}

}  // namespace perfd
