#include "daemon/runtime/v8/maglev.h"

#include <algorithm>
#include <optional>

namespace perfd::v8 {
namespace {

constexpr uint64_t kCodeBytes = 56;  // in a Code: how many bytes of instructions it has
constexpr size_t kMostTableBytes = 1 << 20;
constexpr size_t kMostSteps = 1 << 16;
constexpr uint64_t kExitsAfterInlinings = 4, kExitItems = 3;
constexpr uint8_t kLastInterpretedFrame = 1;  // of the opcodes

// The table follows the instructions. Its header has the number of rows and their fields' sizes. A
// row has an offset, the number of its exit plus one, and three more fields.
std::optional<uint64_t> ExitAt(const Heap& heap, uint64_t table, uint64_t offset) {
  constexpr uint64_t kRows = 4, kSizes = 8, kHeaderBytes = 16;
  const auto sizes = heap.memory().At<uint32_t>(table + kSizes);
  if (sizes % 2 == 0) return std::nullopt;
  const size_t offset_bytes = sizes >> 4 & 7;
  const size_t exit_bytes = sizes >> 7 & 7;
  const size_t row_bytes = 2 * offset_bytes + exit_bytes + 1 + (sizes >> 1 & 7);
  const std::string rows = heap.memory().Bytes(
      table + kHeaderBytes, heap.memory().At<uint32_t>(table + kRows) * row_bytes, kMostTableBytes);
  const auto field = [&](size_t at, size_t bytes) {
    uint64_t value = 0;
    while (bytes-- > 0) value = value << 8 | static_cast<uint8_t>(rows[at + bytes]);
    return value;
  };
  for (size_t at = 0; at < rows.size(); at += row_bytes) {
    const uint64_t exit = field(at + offset_bytes, exit_bytes);
    if (field(at, offset_bytes) == offset && exit != 0) return exit - 1;
  }
  return std::nullopt;
}

struct Step {
  uint8_t opcode = 0;
  std::array<uint64_t, 2> operands{};  // the first two
};

// A recipe is a step that begins it, and then a step for each frame and each value. The last
// opcode, or a byte past it, repeats that many steps of an earlier recipe, which the first step
// points at.
class Recipes {
 public:
  Recipes(std::string bytes, std::string_view operand_counts)
      : bytes_(std::move(bytes)),
        counts_(operand_counts),
        opcodes_(counts_.size() / sizeof(int32_t)) {}

  std::vector<Step> At(uint64_t start, bool may_repeat = true) const {
    if (start >= bytes_.size()) return {};
    std::string_view rest = std::string_view(bytes_).substr(start);
    const Step begin = Take(rest);
    const std::vector<Step> earlier = may_repeat && begin.operands[0] != 0
                                          ? At(start - begin.operands[0], /*may_repeat=*/false)
                                          : std::vector<Step>();
    std::vector<Step> steps;
    while (!rest.empty() && steps.size() < kMostSteps) {
      const Step step = Take(rest);
      if (step.opcode == kBegin || step.opcode == kBegin + 1) break;
      if (step.opcode + size_t{1} < opcodes_) {
        steps.push_back(step);
        continue;
      }
      const uint64_t count = step.opcode < opcodes_ ? step.operands[0] : step.opcode - opcodes_;
      if (count > earlier.size() || steps.size() + count > earlier.size()) return {};
      std::copy_n(earlier.begin() + std::ssize(steps), count, std::back_inserter(steps));
    }
    return steps;
  }

 private:
  static constexpr uint8_t kBegin = 14;  // and the next

  Step Take(std::string_view& rest) const {
    Step step{static_cast<uint8_t>(rest.front())};
    rest.remove_prefix(1);
    const auto count = ValueAt<uint8_t>(counts_, step.opcode * sizeof(int32_t));
    for (size_t i = 0; i < count; ++i) {
      const uint64_t operand = TakeNumber(rest);
      if (i < step.operands.size()) step.operands[i] = operand;
    }
    return step;
  }

  const std::string bytes_;
  const std::string_view counts_;
  const size_t opcodes_;
};

}  // namespace

// A frame's step has its offset and then its function, each with a sign in its lowest bit.
std::vector<BytecodePlace> MaglevPlaces(const Heap& heap, const Layout& layout, uint64_t code,
                                        uint64_t start, uint64_t return_address) {
  if (layout.operand_counts.empty()) return {};
  const std::optional<uint64_t> exit =
      ExitAt(heap, start + heap.Field<uint32_t>(code, kCodeBytes), return_address - start);
  if (!exit) return {};
  const uint64_t data = heap.Field(code, layout.at.code_data);
  const uint64_t recipe =
      heap.Item(data, layout.at.data_inlinings + kExitsAfterInlinings + *exit * kExitItems + 1) >>
      32;
  std::vector<BytecodePlace> places;
  for (const Step& step :
       Recipes(heap.Bytes(heap.Item(data, 0)), layout.operand_counts).At(recipe)) {
    if (step.opcode > kLastInterpretedFrame) continue;
    const auto [offset, literal] = step.operands;
    places.push_back({literal / 2, offset % 2 != 0 ? -1 : static_cast<int32_t>(offset / 2)});
  }
  std::ranges::reverse(places);
  return places;
}

}  // namespace perfd::v8
