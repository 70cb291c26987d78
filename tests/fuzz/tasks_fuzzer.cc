// The readers of goroutines and of asyncio's tasks, on memory that is full of pointers to a few
// objects. The first byte chooses the reader.

#include "daemon/tasks/asyncio/asyncio.h"
#include "daemon/tasks/go/goroutines.h"
#include "daemon/tasks/task_sampler.h"
#include "tests/support/paths.h"

namespace perfd {
namespace {

constexpr uint64_t kHeap = uint64_t{1} << 40;
constexpr uint64_t kTypes = uint64_t{2} << 40;
constexpr uint64_t kCode = 1 << 20;
constexpr uint64_t kStride = 1024;
constexpr std::string_view kFuzzedTypes[] = {"_asyncio.Task",
                                             "coroutine",
                                             "_asyncio.Future",
                                             "method",
                                             "function",
                                             "functools.partial",
                                             "int",
                                             "float",
                                             "coroutine_wrapper",
                                             "builtin_function_or_method"};

// Each byte of the input stands for a word. Reads are few, so that a loop that relies on the
// allowance ends soon.
class PointerMemory : public TargetMemory {
 public:
  explicit PointerMemory(std::string_view bytes) : bytes_(bytes) {}

 private:
  static uint64_t InType(uint64_t address) {
    const std::string_view name = kFuzzedTypes[address / kStride % std::size(kFuzzedTypes)];
    const uint64_t offset = address % kStride;
    if (offset >= 512)
      return ValueAt<uint64_t>(std::string(name) + std::string(8, '\0'), offset - 512);
    return offset == 24 ? address - offset + 512 : offset == 256 ? kTypes + 2 * kStride : 112;
  }

  uint64_t WordAt(uint64_t address) const {
    if (address - kTypes < kHeap) return InType(address);
    const uint64_t byte = static_cast<uint8_t>(bytes_[address / kWordBytes % bytes_.size()]);
    const uint64_t choices[] = {byte / 8,
                                0,
                                kHeap + byte / 8 * kStride,
                                kHeap + byte * kWordBytes,
                                kTypes + byte / 8 * kStride,
                                kCode + byte,
                                0x0101010101010101 * (byte / 8),
                                ~(byte / 8)};
    return choices[byte % 8];
  }

  bool Fetch(uint64_t address, std::span<char> to) override {
    if (++reads_ > 1500 || to.size() > 8192) return false;
    for (char& byte : to) {
      byte = static_cast<char>(WordAt(address / kWordBytes * kWordBytes) >>
                               8 * (address % kWordBytes));
      ++address;
    }
    return true;
  }

  const std::string_view bytes_;
  int reads_ = 0;
};

std::unique_ptr<TaskReader> GoReader(uint32_t minor) {
  go::Layout layout{
      minor, kHeap, 256, {"", "sleep", "IO wait", "select", "chan send", "semacquire"}};
  uint64_t offset = 2 * kWordBytes;
  for (uint64_t* field :
       {&layout.id, &layout.status, &layout.wait_reason, &layout.thread, &layout.start,
        &layout.labels, &layout.waiters, &layout.waiter_next, &layout.saved}) {
    *field = std::exchange(offset, offset + kWordBytes);
  }
  layout.goroutine_bytes = offset + kWordBytes;
  layout.main = layout.http_1 = layout.await_mutex = {kCode, kCode + 128};
  const Mapping code{kCode, 2 * kCode, 0, std::make_shared<Code>(Code{.anonymous = true})};
  return go::NewGoroutineReader(
      {std::make_shared<go::Layout>(layout), code, 0, [](uint64_t) { return "main.work"; }});
}

std::unique_ptr<TaskReader> AsyncioReader(uint32_t minor) {
  const DefinedSymbols symbols{{"PyEval_EvalCode", {}},
                               {"Py_Version", {.first_bytes = 0x030000f0U + (minor << 16)}}};
  return asyncio::NewAsyncioReader({*FindRuntime(FrameKind::kPython)->Recognise(symbols)}, kHeap);
}

void ReadTasks(uint8_t choice, std::string_view bytes) {
  static const std::unique_ptr<ObjectStore> kObjects =
      *ObjectStore::Create({.helper_program = test::Program("perfd-object")});
  static Unwinder unwinder(*kObjects);
  std::unique_ptr<TaskReader> reader =
      choice % 9 < 2 ? GoReader(19 + 7 * (choice % 9)) : AsyncioReader(7 + choice % 9);
  PointerMemory memory(bytes);
  Descriptors descriptors(nullptr, 0);
  const TaskTools tools{memory, descriptors, unwinder};
  TableBuilder rows;
  for (const uint64_t task : {kHeap, kHeap + kStride}) {
    reader->ReadStack(tools, task, rows);
    reader->Uses(memory, task, kHeap + 2 * kStride);
  }
  TaskSampler sampler(std::move(reader), TaskLog(1, std::nullopt, kSecond), {4, 2, 4, 1, kSecond},
                      kHour);
  for (const int64_t now_ns : {kHour + kSecond, kHour + kMinute}) {
    sampler.List(tools, now_ns);
    sampler.ReadActive(tools, now_ns);
    sampler.ReadActiveCrowd(tools, now_ns);
    sampler.ReadQuiet(tools, now_ns);
    for (const Sample& sample : sampler.Take(now_ns, /*last=*/false).samples) {
      if (sample.weight_ns <= 0) abort();
    }
  }
}

}  // namespace
}  // namespace perfd

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  if (size > 8) perfd::ReadTasks(data[0], {reinterpret_cast<const char*>(data + 1), size - 1});
  return 0;
}
