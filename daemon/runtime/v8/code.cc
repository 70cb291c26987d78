#include "daemon/runtime/v8/code.h"

#include <algorithm>

#include <absl/hash/hash.h>

#include "daemon/runtime/v8/maglev.h"

namespace perfd::v8 {
namespace {

constexpr uint64_t kPageBytes = 256 << 10;  // of V8's heap
constexpr uint64_t kInstructionsCode = 8, kCodeStart = 40, kCodeStartWithin = kOnArm64 ? 96 : 128;
constexpr uint64_t kWrappedFunction = 8;
constexpr size_t kInliningBytes = 16;  // the position of the call, and then the function's place
constexpr size_t kMostInlined = 64;

bool CouldBeAddress(uint64_t word) { return word >> 48 == 0; }

class CodeReader {
 public:
  CodeReader(const Heap& heap, const Layout& layout, Functions& functions, const Question& question)
      : heap_(heap), layout_(layout), functions_(functions), question_(question) {}

  std::shared_ptr<const CodeFact> Run() {
    const uint64_t address = question_.subject;
    auto fact = std::make_shared<CodeFact>();
    if (!IsInHeap(address)) return fact;
    fact->Watch(heap_.memory(), address - 3);
    const uint64_t holder = InstructionsAt(address);
    if (holder == 0) return fact;
    const bool one_object = layout_.instructions == layout_.code;
    code_ = one_object ? holder : heap_.Field(holder, kInstructionsCode);
    if (heap_.TypeOf(code_) != layout_.code) return fact;
    offset_ =
        address - (one_object ? code_ - 1 + kCodeStartWithin : heap_.Field(code_, kCodeStart));
    fact->Watch(heap_.memory(), holder - 1);
    fact->Watch(heap_.memory(), code_ - 1 + layout_.at.code_positions);

    const uint64_t data = heap_.Field(code_, layout_.at.code_data);
    fact->calls =
        heap_.TypeOf(data) == layout_.bytecode ? BaselineCalls(data) : OptimisedCalls(data);
    for (const CodeFact::Call& call : fact->calls)
      fact->digest = absl::HashOf(fact->digest, call.line);
    return fact;
  }

 private:
  // V8 may keep a copy of its built-ins beside the heap. A page of the heap starts with pointers
  // and small numbers.
  bool IsInHeap(uint64_t address) const {
    const auto header = heap_.memory().At<std::array<uint64_t, 3>>(address & -kPageBytes);
    return std::ranges::all_of(header, CouldBeAddress) && (header[0] | header[1]) != 0;
  }

  // The nearest object below the address that holds machine code, or 0.
  uint64_t InstructionsAt(uint64_t address) const {
    constexpr uint64_t kPieceBytes = 4096;
    const uint64_t page = address & -kPageBytes;
    for (uint64_t end = address & -kWordBytes; end > page;) {
      const uint64_t start = (end - 1) & -kPieceBytes;
      const std::string bytes = heap_.memory().Bytes(start, end - start, kPieceBytes);
      if (bytes.empty()) break;
      for (; end > start; end -= kWordBytes) {
        const auto map = ValueAt<uint64_t>(bytes, end - start - kWordBytes);
        const uint64_t object = end - kWordBytes + 1;
        if (map % kWordBytes == 1 && CouldBeAddress(map) && IsInstructions(object)) return object;
      }
    }
    return 0;
  }

  // Machine code has pointers to objects in it, and among them could be that map.
  bool IsInstructions(uint64_t object) const {
    return heap_.TypeOf(object) == layout_.instructions &&
           heap_.TypeOf(heap_.Field(object, kWordBytes)) != Heap::kNoType;
  }

  // The table has the size of the prologue, and then that of each bytecode's machine code.
  std::optional<int32_t> BaselineOffset(uint64_t bytecode) const {
    constexpr uint8_t kPrefixes = 4;  // wide and extra wide, and the debugger's two
    const std::string_view sizes = layout_.bytecode_sizes;
    const size_t opcodes = sizes.size() / 3;
    const std::string codes = heap_.Bytes(bytecode, layout_.at.bytecode_data);
    const std::string table = heap_.Bytes(heap_.Field(code_, layout_.at.code_positions));
    std::string_view rest = table;
    uint64_t end = TakeNumber(rest);
    if (offset_ < end) return -1;
    for (size_t at = 0; at < codes.size() && !rest.empty();) {
      end += TakeNumber(rest);
      if (offset_ < end) return at;
      size_t width = 0;
      if (static_cast<uint8_t>(codes[at]) < kPrefixes) width = 1 + codes[at++] % 2;
      const auto opcode = static_cast<uint8_t>(codes[at]);
      if (opcode >= opcodes) break;
      at += static_cast<uint8_t>(sizes[width * opcodes + opcode]);
    }
    return std::nullopt;
  }

  std::vector<CodeFact::Call> BaselineCalls(uint64_t bytecode) const {
    const uint64_t shared = question_.hint;
    if (functions_.IdOf(heap_, shared) != question_.detail ||
        functions_.BytecodeOf(heap_, shared) != bytecode) {
      return {};
    }
    auto function = functions_.Read(heap_, question_.scope, shared);
    const std::optional<int32_t> offset = BaselineOffset(bytecode);
    const uint32_t line = function != nullptr && offset ? function->code.LineAt(*offset) : 0;
    return {{std::move(function), line}};
  }

  CodeFact::Call CallAt(uint64_t shared, Position position) const {
    auto function = functions_.Read(heap_, question_.scope, shared);
    if (function == nullptr || function->script == nullptr) return {std::move(function)};
    const uint32_t line = function->script->LineAt(position.script_offset());
    return {std::move(function), line};
  }

  std::vector<CodeFact::Call> MaglevCalls(uint64_t data, uint64_t outermost) const {
    const uint64_t literals = heap_.Item(data, layout_.at.data_literals);
    const uint64_t address = question_.subject;
    const std::vector<BytecodePlace> places =
        MaglevPlaces(heap_, layout_, code_, address - offset_, address + 1);
    if (places.empty() || places.size() > kMostInlined ||
        heap_.Item(literals, places.back().literal) != outermost) {
      return {CallAt(outermost, {})};
    }
    std::vector<CodeFact::Call> calls;
    for (const auto& [literal, offset] : places) {
      auto function = functions_.Read(heap_, question_.scope, heap_.Item(literals, literal));
      const uint32_t line = function == nullptr ? 0 : function->code.LineAt(offset);
      calls.push_back({std::move(function), line});
    }
    return calls;
  }

  std::vector<CodeFact::Call> OptimisedCalls(uint64_t data) const {
    uint64_t outermost = heap_.Item(data, layout_.at.data_function);
    if (heap_.TypeOf(outermost) != layout_.shared_function) {
      outermost = heap_.Field(outermost, kWrappedFunction);
    }
    if (functions_.IdOf(heap_, outermost) != question_.detail) return {};
    const std::vector<Position> rows =
        heap_.Positions(heap_.Field(code_, layout_.at.code_positions));
    if (rows.empty()) return MaglevCalls(data, outermost);
    Position position;
    for (const Position& row : rows) {
      if (row.code_offset > static_cast<int64_t>(offset_)) break;
      position = row;
    }
    const std::string inlinings = heap_.Bytes(heap_.Item(data, layout_.at.data_inlinings));
    std::vector<CodeFact::Call> calls;
    while (position.inlining() >= 0 && calls.size() < kMostInlined) {
      const size_t at = position.inlining() * kInliningBytes;
      if (at + kInliningBytes > inlinings.size()) return {};
      const auto place = ValueAt<int32_t>(inlinings, at + kWordBytes);
      const uint64_t literals = heap_.Item(data, layout_.at.data_literals);
      calls.push_back(CallAt(place < 0 ? outermost : heap_.Item(literals, place), position));
      position.bits = ValueAt<uint64_t>(inlinings, at);
    }
    calls.push_back(CallAt(outermost, position));
    return calls;
  }

  const Heap& heap_;
  const Layout& layout_;
  Functions& functions_;
  const Question& question_;
  uint64_t code_ = 0;
  uint64_t offset_ = 0;  // in its machine code
};

}  // namespace

std::shared_ptr<const CodeFact> ReadCode(const Heap& heap, const Layout& layout,
                                         Functions& functions, const Question& question) {
  return CodeReader(heap, layout, functions, question).Run();
}

}  // namespace perfd::v8
