#include "daemon/runtime/hotspot/code_cache.h"

#include <algorithm>

#include <absl/hash/hash.h>

namespace perfd::hotspot {
namespace {

constexpr int32_t kMostHeaps = 8;
constexpr uint32_t kMostSegmentBits = 12;
constexpr int kMostSegmentHops = 4096;
constexpr size_t kMostScopes = 128;
constexpr size_t kLongestBlobName = 128;
constexpr int32_t kMostFrameWords = 1 << 16;

CodeFact::Kind KindOf(std::string_view name) {
  const auto has = [&](std::string_view part) { return name.find(part) != name.npos; };
  if (has("nmethod")) return CodeFact::Kind::kCompiled;
  if (has("continuation")) return CodeFact::Kind::kContinuation;
  const bool dispatches = has("adapters") || has("vtable") || has("InlineCacheBuffer") ||
                          has("native signature handlers") || has("jni_fast_");
  return dispatches ? CodeFact::Kind::kDispatch : CodeFact::Kind::kStub;
}

}  // namespace

CodeCache::Offsets CodeCache::OffsetsOf(Tables& tables, bool split) {
  const auto either = [&](std::string_view if_split, std::string_view if_not) {
    return tables.Need({split ? if_split : if_not});
  };
  return {
      .heaps = tables.Need({"CodeCache::_heaps"}),
      .array_length = tables.Need({"GrowableArrayBase::_len", "GenericGrowableArray::_len"}),
      .array_data = tables.Need({"GrowableArray<int>::_data"}),
      .heap_memory = tables.Need({"CodeHeap::_memory"}),
      .heap_segment_map = tables.Need({"CodeHeap::_segmap"}),
      .heap_segment_bits = tables.Need({"CodeHeap::_log2_segment_size"}),
      .low_boundary = tables.Need({"VirtualSpace::_low_boundary"}),
      .high_boundary = tables.Need({"VirtualSpace::_high_boundary"}),
      .block_bytes = tables.Need({"HeapBlock"}),
      .block_used = tables.Need({"HeapBlock::Header::_used"}),
      .interpreter = tables.Need({"AbstractInterpreter::_code"}),
      .queue_buffer = tables.Need({"StubQueue::_stub_buffer"}),
      .queue_limit = tables.Need({"StubQueue::_buffer_limit"}),
      .return_to_native = tables.Need({"StubRoutines::_call_stub_return_address"}),
      .name = tables.Need({"CodeBlob::_name"}),
      .frame_words = tables.Need({"CodeBlob::_frame_size"}),
      .frame_complete = tables.Need({"CodeBlob::_frame_complete_offset"}),
      .code = either("CodeBlob::_code_offset", "CodeBlob::_code_begin"),
      .method = either("nmethod::_method", "CompiledMethod::_method"),
      .compile_id = tables.Need({"nmethod::_compile_id"}),
      .original_at = tables.Need({"nmethod::_orig_pc_offset"}),
      .deoptimiser =
          either("nmethod::_deopt_handler_offset", "CompiledMethod::_deopt_handler_begin"),
      .method_handle_deoptimiser =
          either("nmethod::_deopt_mh_handler_offset", "CompiledMethod::_deopt_mh_handler_begin"),
      .places = tables.Need({"nmethod::_scopes_pcs_offset"}),
      .places_end = either("nmethod::_scopes_data_offset", "nmethod::_dependencies_offset"),
      .scopes = either("nmethod::_scopes_data_offset", "CompiledMethod::_scopes_data_begin"),
      .methods = either("CodeBlob::_mutable_data", "nmethod::_metadata_offset"),
      .immutable_data = split ? tables.Need({"nmethod::_immutable_data"}) : 0,
      .relocation_bytes = split ? tables.Need({"CodeBlob::_relocation_size"}) : 0,
      .place_bytes = std::max<uint64_t>(tables.Need({"PcDesc"}), 1),
      .place_offset = tables.Need({"PcDesc::_pc_offset"}),
      .place_scope = tables.Need({"PcDesc::_scope_decode_offset"}),
  };
}

CodeCache::CodeCache(Tables& tables, int version)
    : version_(version),
      split_(tables.Find({"nmethod::_immutable_data"}).has_value()),
      at_(OffsetsOf(tables, split_)) {}

std::shared_ptr<const CodeMapFact> CodeCache::ReadMap(TargetMemory& memory) {
  auto map = std::make_shared<CodeMapFact>();
  const uint64_t queue = memory.At(at_.interpreter);
  map->return_to_native = memory.At(at_.return_to_native);
  if (queue == 0 || map->return_to_native == 0) return nullptr;
  map->interpreter.begin = memory.At(queue + at_.queue_buffer);
  map->interpreter.end = map->interpreter.begin + memory.At<uint32_t>(queue + at_.queue_limit);
  map->Watch(memory, queue + at_.queue_limit);  // it gives back the room that it did not use

  heaps_.clear();
  const uint64_t array = memory.At(at_.heaps);
  const int32_t count = std::min(memory.At<int32_t>(array + at_.array_length), kMostHeaps);
  for (int32_t i = 0; i < count; ++i) {
    const uint64_t heap = memory.At(memory.At(array + at_.array_data) + i * kWordBytes);
    const uint64_t space = heap + at_.heap_memory;
    heaps_.push_back(
        {{memory.At(space + at_.low_boundary), memory.At(space + at_.high_boundary)},
         memory.At(heap + at_.heap_segment_map + at_.low_boundary),
         std::min(memory.At<uint32_t>(heap + at_.heap_segment_bits), kMostSegmentBits)});
    const Range& added = heaps_.back().reserved;
    map->heaps = {i == 0 ? added.begin : std::min(map->heaps.begin, added.begin),
                  std::max(map->heaps.end, added.end)};
  }
  return map;
}

// A heap has a byte for each segment, which says how far to step back towards its block's start.
uint64_t CodeCache::BlockAt(TargetMemory& memory, uint64_t address) const {
  constexpr uint8_t kFree = 0xff;
  const auto heap =
      std::ranges::find_if(heaps_, [&](const Heap& it) { return it.reserved.Holds(address); });
  if (heap == heaps_.end()) return 0;
  uint64_t segment = (address - heap->reserved.begin) >> heap->segment_bits;
  for (int hops = 0; hops < kMostSegmentHops; ++hops) {
    char back = 0;
    if (!memory.Read(heap->segment_map + segment, {&back, 1})) break;
    if (back == 0) return heap->reserved.begin + (segment << heap->segment_bits);
    if (static_cast<uint8_t>(back) == kFree) break;
    segment -= static_cast<uint8_t>(back);
  }
  return 0;
}

CodeCache::Sections CodeCache::SectionsOf(TargetMemory& memory, uint64_t blob) const {
  const auto offset = [&](uint64_t at) { return memory.At<uint32_t>(blob + at); };
  if (!split_) {
    return {{blob + offset(at_.places), blob + offset(at_.places_end)},
            memory.At(blob + at_.scopes),
            blob + offset(at_.methods),
            memory.At(blob + at_.deoptimiser),
            memory.At(blob + at_.method_handle_deoptimiser)};
  }
  const uint64_t data = memory.At(blob + at_.immutable_data);
  return {{data + offset(at_.places), data + offset(at_.places_end)},
          data + offset(at_.scopes),
          memory.At(blob + at_.methods) + offset(at_.relocation_bytes),
          blob + offset(at_.deoptimiser),
          blob + offset(at_.method_handle_deoptimiser)};
}

// The compiler records only calls and safepoints. As in JFR, other code counts with the next one.
uint32_t CodeCache::ScopeAt(TargetMemory& memory, Range places, uint64_t offset,
                            CodeFact& fact) const {
  const auto offset_of = [&](uint64_t row) {
    return memory.At<int32_t>(places.begin + row * at_.place_bytes + at_.place_offset);
  };
  const uint64_t rows =
      places.end > places.begin ? (places.end - places.begin) / at_.place_bytes : 0;
  uint64_t low = 0;
  for (uint64_t high = rows; low < high;) {
    const uint64_t middle = low + (high - low) / 2;
    if (offset_of(middle) < static_cast<int64_t>(offset)) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  if (low == rows) return 0;
  fact.has_own_scope = offset_of(low) == static_cast<int64_t>(offset);
  return memory.At<uint32_t>(places.begin + low * at_.place_bytes + at_.place_scope);
}

// A scope is its caller's scope, a method's number, and an offset in its bytecode plus one.
void CodeCache::ReadCompiled(TargetMemory& memory, uint64_t blob, uint64_t address, uint64_t offset,
                             Methods& methods, CodeFact& fact) const {
  fact.Watch(memory, blob + at_.compile_id);
  const Sections sections = SectionsOf(memory, blob);
  if (address == sections.deoptimiser || address == sections.method_handle_deoptimiser) {
    fact.original_at = memory.At<uint32_t>(blob + at_.original_at);
  }
  uint32_t scope = fact.in_prologue ? 0 : ScopeAt(memory, sections.places, offset, fact);
  while (scope != 0 && fact.scopes.size() < kMostScopes) {
    Numbers numbers(memory, sections.scopes + scope, version_);
    scope = numbers.Unsigned();
    const uint64_t method = memory.At(sections.methods + (numbers.Unsigned() - 1) * kWordBytes);
    const auto position = static_cast<int32_t>(numbers.Unsigned() - 1);
    fact.scopes.push_back({methods.Read(memory, method), position});
  }
  if (fact.scopes.empty())
    fact.scopes.push_back({methods.Read(memory, memory.At(blob + at_.method))});
  fact.digest = absl::HashOf(blob, memory.At<uint32_t>(blob + at_.compile_id));
  fact.older_than_epoch = std::ranges::all_of(fact.scopes, [](const CodeFact::Scope& it) {
    return it.method == nullptr || it.method->older_than_epoch;
  });
}

std::shared_ptr<const CodeFact> CodeCache::Read(TargetMemory& memory, uint64_t address,
                                                Methods& methods) const {
  const uint64_t block = BlockAt(memory, address);
  if (memory.At<uint8_t>(block + at_.block_used) == 0) return nullptr;
  const uint64_t blob = block + at_.block_bytes;
  const uint64_t code =
      split_ ? blob + memory.At<uint32_t>(blob + at_.code) : memory.At(blob + at_.code);
  if (address < code) return nullptr;

  auto fact = std::make_shared<CodeFact>();
  fact->kind = KindOf(memory.Text(memory.At(blob + at_.name), kLongestBlobName));
  fact->frame_words = std::clamp(memory.At<int32_t>(blob + at_.frame_words), 0, kMostFrameWords);
  const int32_t complete = split_ ? memory.At<int16_t>(blob + at_.frame_complete)
                                  : memory.At<int32_t>(blob + at_.frame_complete);
  fact->in_prologue = static_cast<int64_t>(address - code) < complete;
  memory.Read(address - CodeFact::kBytesBefore,
              {reinterpret_cast<char*>(fact->instructions.data()), fact->instructions.size()});
  fact->older_than_epoch = true;
  // A freed block keeps its contents until it is overwritten.
  fact->Watch(memory, block + at_.block_used);
  if (fact->kind != CodeFact::Kind::kCompiled) {
    fact->Watch(memory, blob + at_.name);
    return fact;
  }
  fact->lasts_a_generation = true;
  ReadCompiled(memory, blob, address, address - code, methods, *fact);
  return fact;
}

}  // namespace perfd::hotspot
