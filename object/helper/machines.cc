#include "object/helper/machines.h"

#include <algorithm>

#include "object/helper/aarch64/instruction.h"
#include "object/helper/elf_file.h"
#include "object/protocol/cursor.h"

namespace perfd {
namespace {

std::optional<uint64_t> PltSlotOnX86(const ElfFile& file, const Elf64_Shdr& plt, uint64_t address) {
  const uint64_t stub_bytes = plt.sh_entsize == 8 ? 8 : 16;
  const uint64_t stub = address - (address - plt.sh_addr) % stub_bytes;
  const std::string_view code = file.BytesAt(stub).substr(0, stub_bytes);
  const size_t jump = code.find("\xff\x25");  // jmp *slot(%rip)
  if (jump == code.npos || jump + 6 > code.size()) return std::nullopt;
  return stub + jump + 6 + ReadAt<int32_t>(code, jump + 2);
}

// adrp x16, PAGE; ldr x17, [x16, OFFSET]; add x16, x16, OFFSET; br x17. With branch protection,
// `bti c` comes first and `autia1716` before the jump.
std::optional<uint64_t> PltSlotOnArm(const ElfFile& file, const Elf64_Shdr& plt, uint64_t address) {
  constexpr uint64_t kLongestStubBytes = 24;
  uint64_t at = address & -a64::kBytes;
  if (a64::At(file, at).word == a64::kCallTarget) at += a64::kBytes;
  for (; at >= plt.sh_addr && address + a64::kBytes - at <= kLongestStubBytes; at -= a64::kBytes) {
    const std::optional<uint64_t> page = a64::At(file, at).PageTaken(at);
    const std::optional<a64::Transfer> load = a64::At(file, at + a64::kBytes).AsTransfer();
    if (page && load) return *page + load->offset;
  }
  return std::nullopt;
}

constexpr Machine kMachines[] = {
    {EM_X86_64, 1, 16, R_X86_64_RELATIVE, R_X86_64_64, PltSlotOnX86},
    {EM_AARCH64, 4, 30, R_AARCH64_RELATIVE, R_AARCH64_ABS64, PltSlotOnArm}};

}  // namespace

const Machine* FindMachine(uint16_t elf_machine) {
  const Machine* found = std::ranges::find(kMachines, elf_machine, &Machine::elf_machine);
  return found == std::end(kMachines) ? nullptr : found;
}

}  // namespace perfd
