#include "tests/support/text_recording.h"

#include <algorithm>
#include <map>
#include <span>
#include <stdexcept>

#include "base/file.h"
#include "base/text.h"
#include "base/units.h"
#include "proto/stream.h"

namespace perfd::test {
namespace {

// Removes what follows the first separator from `text`, and returns it.
std::string_view CutAt(std::string_view& text, char separator) {
  const size_t at = text.find(separator);
  const std::string_view rest = at == text.npos ? "" : text.substr(at + 1);
  text = text.substr(0, at);
  return rest;
}

int64_t NumberIn(std::string_view text) { return std::stoll(std::string(text), nullptr, 0); }

template <class Enum>
Enum Enumerator(std::span<const std::string_view> names, std::string_view word) {
  const auto found = std::ranges::find(names, word);
  if (found == names.end()) throw std::invalid_argument("unknown word: " + std::string(word));
  return static_cast<Enum>(found - names.begin());
}

class RecordingParser {
 public:
  explicit RecordingParser(TextRecording& out) : builder_(out.builder), batch_(out.batch) {
    setting_.host = Text(out.origin.host);
  }

  void ParseLine(std::string_view line) {
    const std::vector<std::string_view> words = Split(line, ' ');
    if (words.size() == 1) ParseSetting(words[0]);
    if (words.size() > 1) ParseSamples(words);
  }

 private:
  StringId Text(std::string_view escaped) {
    std::string text;
    for (size_t i = 0; i < escaped.size(); ++i) {
      const bool coded = escaped[i] == '%';
      text += coded ? static_cast<char>(std::stoi(std::string(escaped.substr(i + 1, 2)), {}, 16))
                    : escaped[i];
      if (coded) i += 2;
    }
    return builder_.Add(text);
  }

  void ParseSetting(std::string_view key) {
    std::string_view value = CutAt(key, '=');
    if (key == "host") setting_.host = Text(value);
    if (key == "cgroup") setting_.cgroup = Text(value);
    if (key == "parent") setting_.parent_pid = NumberIn(value);
    if (key == "command") setting_.command = Text(value);
    if (key == "label") {
      const StringId label = Text(CutAt(value, '='));
      std::erase_if(setting_.labels, [&](const auto& old) { return old.first == Text(value); });
      setting_.labels.emplace_back(Text(value), label);
    }
  }

  ThreadId ParseThread(std::string_view text) {
    const std::vector<std::string_view> parts = Split(text, '/');
    Process process = setting_;
    process.name = process.executable = Text(parts.at(0));
    process.pid = NumberIn(parts.at(1));
    const int32_t tid = NumberIn(parts.at(3));
    return builder_.Add(Thread{builder_.Add(process), tid, Text(parts.at(2))});
  }

  ThreadId AsTask(ThreadId id) {
    Thread thread = builder_.tables()[id];
    const auto number = static_cast<uint64_t>(std::exchange(thread.tid, 0));
    thread.task = builder_.Add(Task{.id = number,
                                    .function = thread.name,
                                    .crowd = number == 0 ? Crowd::kBusy : Crowd::kOneTask});
    return builder_.Add(thread);
  }

  FrameId ParseFrame(std::string_view text, std::string module) {
    Frame frame;
    if (std::string_view file = CutAt(text, '@'); !file.empty()) {
      frame.line = NumberIn(CutAt(file, ':'));
      frame.file = Text(file);
    }
    if (const std::string_view function = CutAt(text, '!'); !function.empty()) {
      module = std::exchange(text, function);
    }
    if (text.starts_with("syscall:")) {
      frame.role = FrameRole::kSystemCall;
      module = "kernel";
    }
    if (std::ranges::find(kFrameKindNames, module) != std::end(kFrameKindNames)) {
      frame.kind = Enumerator<FrameKind>(kFrameKindNames, module);
      module = "[" + module + "]";
    }
    frame.inlined = text.starts_with('+');
    if (text.starts_with('~')) frame.role = FrameRole::kInterpreter;
    if (frame.inlined || text.starts_with('~')) text.remove_prefix(1);
    if (text.starts_with("0x")) {
      frame.entry = frame.offset = NumberIn(text);
    } else {
      frame.function = Text(text);
    }
    frame.module = builder_.Add(Module{.path = Text(module)});
    return builder_.Add(frame);
  }

  StackId ParseStack(std::string_view text, ThreadId thread) {
    const Tables& tables = builder_.tables();
    StackId stack{};
    for (const std::string_view frame : Split(text == "-" ? "" : text, ';')) {
      stack = builder_.Add(
          Stack{stack, ParseFrame(frame, tables[tables[tables[thread].process].name])});
    }
    return stack;
  }

  void ParseWaker(std::string_view text, Site& site) {
    const std::string_view stack = CutAt(text, '>');
    site.waker = stack.empty() ? Enumerator<WakerKind>(kWakerKindNames, text) : WakerKind::kThread;
    if (stack.empty()) return;
    site.waker_thread = ParseThread(text);
    site.waker_stack = ParseStack(stack, site.waker_thread);
  }

  void ParseSamples(const std::vector<std::string_view>& words) {
    const bool is_task = std::ranges::count(words, "task") != 0;
    const ThreadId thread = is_task ? AsTask(ParseThread(words[0])) : ParseThread(words[0]);
    const int64_t weight_ns = ParseDuration(words[1]).value();
    std::string_view state = words.at(2);
    Site site{.stack = ParseStack(words.at(3), thread), .detail = Text(CutAt(state, '='))};
    site.reason = Enumerator<Reason>(kReasonNames, CutAt(state, ':'));
    site.state = Enumerator<State>(kStateNames, state);
    int64_t count = 1;
    StringId span{};
    for (std::string_view option : std::span(words).subspan(4)) {
      const std::string_view value = CutAt(option, '=');
      if (option.starts_with('x')) count = NumberIn(option.substr(1));
      if (option == "exact") site.exact = true;
      if (option == "unfinished") site.unfinished = true;
      if (option == "cut") site.cut = Enumerator<Cut>(kCutNames, value);
      if (option == "waker") ParseWaker(value, site);
      if (option == "waits_for") site.waits_for = Enumerator<WaitsFor>(kWaitsForNames, value);
      if (option == "kind") site.wait_kind = Enumerator<WaitKind>(kWaitKindNames, value);
      if (option == "owner") site.owner = ParseThread(value);
      if (option == "variable") site.variable = Text(value);
      if (option == "span") span = Text(value);
    }

    int64_t& now_ns =
        clocks_
            .try_emplace({is_task, builder_.tables().NumberOf(builder_.tables()[thread])},
                         kRecordingStartNs)
            .first->second;
    const int64_t total_ns = count * weight_ns;
    if (span != StringId{}) {
      batch_.spans.push_back({span, 0, thread, thread, now_ns, now_ns + total_ns});
    }
    const int64_t step_ns = builder_.tables().IsCrowd(thread) ? kSecond : weight_ns;
    for (const SiteId id = builder_.Add(site); count-- > 0; now_ns += step_ns) {
      (is_task ? batch_.task_samples : batch_.samples).push_back({now_ns, weight_ns, thread, id});
    }
    Ledger& ledger = (is_task ? batch_.task_ledgers : batch_.ledgers).emplace_back(Ledger{thread});
    *std::array{&ledger.running_ns, &ledger.runnable_ns, &ledger.blocked_ns,
                &ledger.lost_ns}[Index(site.state)] = total_ns;
    batch_.end_ns = std::max(batch_.end_ns, now_ns);
  }

  TableBuilder& builder_;
  Batch& batch_;
  Process setting_;
  std::map<std::pair<bool, uint64_t>, int64_t> clocks_;  // by whether it is a task, and its id
};

}  // namespace

TextRecording::TextRecording(std::string_view text)
    : batch{.begin_ns = kRecordingStartNs,
            .end_ns = kRecordingStartNs,
            .health = {.period_ns = kMillisecond},
            .last = true} {
  RecordingParser parser(*this);
  for (const std::string_view line : Split(text, '\n')) parser.ParseLine(line);
}

TextRecording& TextRecording::AsLoggedJob() {
  const Tables& tables = builder.tables();
  std::map<ThreadId, int64_t> ends_ns;
  for (const Sample& sample : batch.samples) {
    const Site& site = tables[sample.site];
    const int64_t end_ns = sample.time_ns + sample.weight_ns;
    if (ends_ns.insert_or_assign(sample.thread, end_ns).second) {
      batch.wakeups.push_back({.time_ns = sample.time_ns, .woken = sample.thread, .birth = true});
      batch.wakeups.push_back({.time_ns = sample.time_ns,
                               .woken = sample.thread,
                               .cpu = static_cast<uint32_t>(ends_ns.size() % origin.cpus)});
    }
    if (site.state != State::kBlocked && site.state != State::kRunnable) continue;
    const bool blocked = site.state == State::kBlocked;
    batch.wakeups.push_back({.time_ns = blocked ? end_ns : sample.time_ns,
                             .woken = sample.thread,
                             .waker_thread = site.waker_thread,
                             .blocked_ns = blocked ? sample.weight_ns : 0,
                             .runnable_ns = blocked ? 0 : sample.weight_ns});
  }
  for (const auto& [thread, end_ns] : ends_ns) {
    const ProcessId process = tables[thread].process;
    if (tables[thread].tid == tables[process].pid) batch.memory.push_back({process, end_ns, 0});
  }
  batch.health.wakeups_logged = true;
  batch.end_ns += kMicrosecond;
  return *this;
}

std::string TextRecording::Bytes() const {
  return SegmentWriter(origin).Write(builder.tables(), batch).value();
}

std::string TextRecording::Save(const std::string& path) const {
  if (!WriteFile(path, Bytes()).ok()) throw std::runtime_error("cannot write " + path);
  return path;
}

}  // namespace perfd::test
