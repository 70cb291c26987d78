// The readers of a runtime's memory, on memory in which every address can be read and leads
// somewhere. The first byte chooses the reader.

#include <algorithm>

#include "daemon/runtime/hotspot/code_cache.h"
#include "daemon/runtime/hotspot/thread_names.h"
#include "daemon/runtime/v8/code.h"
#include "daemon/runtime/v8/maglev.h"

namespace perfd {
namespace {

// The input, over and over. Its reads are few, so that a loop that relies on the allowance ends
// soon.
class RepeatedMemory : public TargetMemory {
 public:
  explicit RepeatedMemory(std::string_view bytes) : bytes_(bytes) {}

 private:
  bool Fetch(uint64_t address, std::span<char> to) override {
    if (++reads_ > 3000 || to.size() > 8192) return false;
    for (char& byte : to) byte = bytes_[address++ % bytes_.size()];
    return true;
  }

  const std::string_view bytes_;
  int reads_ = 0;
};

constexpr uint64_t kPage = 1 << 20;

// Each field that a reader lacks is added, at an offset of its own.
hotspot::Tables TablesOf(int version) {
  absl::flat_hash_map<std::string, uint64_t> values;
  if (version == 25)
    values = {{"nmethod::_immutable_data", 8},
              {"InstanceKlass::_fieldinfo_stream", 16},
              {"ThreadsSMRSupport::_java_thread_list", kPage}};
  while (true) {
    hotspot::Tables tables(values);
    const hotspot::Methods methods(tables, version);
    const hotspot::CodeCache code(tables, version);
    const hotspot::ThreadNames threads(tables, version);
    if (tables.missing().empty()) return tables;
    values[tables.missing()] = 512 + 8 * values.size();
  }
}

void ReadHotSpot(TargetMemory& memory, bool newest, uint64_t address) {
  static hotspot::Tables of_11 = TablesOf(11);
  static hotspot::Tables of_25 = TablesOf(25);
  hotspot::Tables& tables = newest ? of_25 : of_11;
  const int version = newest ? 25 : 11;
  hotspot::Methods methods(tables, version);
  hotspot::CodeCache code(tables, version);
  if (const auto method = methods.Read(memory, address)) method->code.LineAt(address);
  code.ReadMap(memory);
  code.Read(memory, address, methods);
  hotspot::ThreadNames(tables, version).Read(memory, address, methods);
}

// Its types all have the same number, which an input soon finds.
void ReadV8(TargetMemory& memory, uint32_t major, uint32_t minor, uint64_t address) {
  DefinedSymbols symbols;
  for (const std::string& name : v8::LayoutSymbols()) {
    const bool is_version = name.find("Version") != name.npos;
    symbols[name] = {.first_bytes = !is_version                       ? 1
                                    : name.find("major") != name.npos ? major
                                                                      : minor};
    if (name.find("Sizes") != name.npos) symbols[name].table.assign(594, '\2');
    if (name.find("counts") != name.npos) symbols[name].table.assign(180, '\1');
  }
  const v8::Layout layout = *v8::FindLayout(symbols);
  const v8::Heap heap(memory);
  v8::Functions functions(layout);
  heap.Name(address);
  heap.Positions(address);
  functions.Read(heap, 0, address);
  v8::MaglevPlaces(heap, layout, address, kPage, kPage + address % 256);
  v8::ReadCode(heap, layout, functions, {0, address, functions.IdOf(heap, address), address});
}

void ReadThrough(const Runtime& runtime, const DefinedSymbols& symbols, TargetMemory& memory,
                 uint64_t address) {
  const Interpreter interpreter{*runtime.Recognise(symbols), symbols};
  const LoadedFile file{kPage, {{.size_bytes = 256}}};
  runtime.live()->NewReader(interpreter, file)->Read(memory, {.subject = address, .hint = address});
}

// What the walkers copy.
void Decode(uint8_t choice, std::string_view bytes) {
  perfd_code code{.version = static_cast<uint8_t>(9 + choice % 3),
                  .form = static_cast<uint8_t>(bytes[0])};
  CodeParts parts;
  for (size_t i = 0; i < parts.size(); ++i) {
    code.parts[i].character_bytes = bytes[1] & 7;
    parts[i] = bytes.substr(i * bytes.size() / parts.size(), bytes.size() / parts.size());
  }
  for (const Runtime* runtime : Runtimes()) {
    const ScriptCode decoded = runtime->Decode(code, parts);
    if (!std::ranges::is_sorted(decoded.lines, {}, &ScriptCode::LineRange::end)) abort();
  }
}

void Run(uint8_t choice, std::string_view bytes) {
  RepeatedMemory memory(bytes);
  const uint64_t address = kPage + 1 + ValueAt<uint16_t>(bytes, 0) * kWordBytes;
  const uint8_t variant = choice / 8;
  switch (choice % 8) {
    case 0:
    case 1:
      return ReadHotSpot(memory, choice % 2 != 0, address);
    case 2:
      return ReadV8(memory, 10, 2, address);
    case 3:
      return ReadV8(memory, 13, 6, address);
    case 4:
      return ReadThrough(*FindRuntime(FrameKind::kPython),
                         {{"PyEval_EvalCode", {}},
                          {"Py_Version", {.first_bytes = 0x030900f0U + (variant % 7U << 16)}}},
                         memory, address);
    case 5:
      return ReadThrough(*FindRuntime(FrameKind::kRuby),
                         {{"ruby_run_node", {}}, {"ruby_api_version", {.first_bytes = 4}}}, memory,
                         address);
    case 6: {
      DefinedSymbols symbols;
      for (const std::string& name : hotspot::Tables::Symbols())
        symbols[name].address = 8 * symbols.size();
      return ReadThrough(*FindRuntime(FrameKind::kJava), symbols, memory, address);
    }
    default:
      return Decode(variant, bytes);
  }
}

}  // namespace
}  // namespace perfd

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  if (size > 8) perfd::Run(data[0], {reinterpret_cast<const char*>(data + 1), size - 1});
  return 0;
}
