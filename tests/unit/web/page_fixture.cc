// usage: page_fixture shop|shop-before|hostile|deep|million SOURCE_FILE > RECORDING
// Recordings whose every figure is known, for the page's tests and benchmark.

#include <random>

#include <fmt/format.h>

#include "base/file.h"
#include "base/units.h"
#include "proto/stream.h"

namespace perfd {
namespace {

constexpr int64_t kStartNs = 4'000'000'000 * kSecond;  // later than any source file

class Fixture {
 public:
  explicit Fixture(std::string source) : source_(std::move(source)) {}

  // 10 s of two threads. The worker parses for `parse_ms` and then waits for the disk until 8 s.
  void Shop(int64_t parse_ms) {
    const ThreadId shop = AddThread("shop", 41);
    const ThreadId worker = AddThread("worker", 42);
    const StackId main = Call({}, "main", 3);
    const StackId serve = Call(main, "shop::serve", 8);
    const StackId parse = Call(Call(serve, "shop::Order::parse", 14), "shop::Order::parse", 14);
    Run(worker, Call(parse, "strtod", 0, "libc.so.6"), 0, parse_ms / 2);
    Run(worker, Call(parse, "shop::Order::parse", 15), parse_ms / 2, parse_ms);
    Wait(worker, parse_ms, 8000,
         {.stack = Call(Call(main, "shop::serve", 9), "shop::Store<a::b>::commit", 20),
          .detail = builder_.Add("/srv/shop.db"),
          .reason = Reason::kDisk,
          .waker = WakerKind::kDisk});
    Run(worker, Call(Call(main, "shop::serve", 10), "strtod", 0, "libc.so.6"), 8000, 10'000);
    Wait(shop, 0, 10'000,
         {.stack = Call(Call({}, "main", 4), "join", 0, "libc.so.6"),
          .waker_thread = worker,
          .waker_stack = Call(serve, "finish", 0),
          .reason = Reason::kLock,
          .waker = WakerKind::kThread});
    const ProcessId process = builder_.tables()[shop].process;
    batch_.memory = {{process, kStartNs, 16 << 20}, {process, kStartNs + 5 * kSecond, 64 << 20}};
  }

  void Hostile() {
    int64_t begin_ms = 0;
    for (const std::string name : {"</script><script>window.hacked=1</script>", "<!--<script>",
                                   "<img src=x onerror=window.hacked=1>", "__proto__",
                                   "a\"b\\c\n\x1b[31m\u2028", "@script@ ${x} (["}) {
      const ThreadId thread = AddThread(name, 50 + begin_ms / 100);
      Run(thread, Call({}, name, 1, name), begin_ms, begin_ms + 100);
      begin_ms += 100;
      batch_.notices.push_back(name);
    }
    target_ = "</title><script>window.hacked=1</script>";
  }

  void Deep() {
    StackId stack = Call({}, "main", 3);
    for (int depth = 0; depth < 100'000; ++depth) stack = Call(stack, "recurse", 8);
    Run(AddThread("deep", 41), stack, 0, 1000);
  }

  // 32 threads on 50,000 stacks of 5,000 functions, some far more common than others.
  void Million() {
    std::mt19937 random(1);
    const auto skewed = [&](size_t size) { return random() % (1 + random() % size); };
    std::vector<StackId> stacks = {Call({}, "main", 3)};
    std::vector<SiteId> sites;
    while (sites.size() < 50'000) {
      StackId stack = stacks[random() % stacks.size()];
      for (int depth = 0; depth < 3; ++depth) {
        const size_t function = skewed(5000);
        stack = Call(stack,
                     fmt::format("ns{}::Class{}::method{}", function % 7, function % 90, function),
                     1 + function, fmt::format("lib{}.so", function % 5));
      }
      stacks.push_back(stack);
      sites.push_back(
          builder_.Add(Site{.stack = stack, .state = static_cast<State>(random() % 3)}));
    }
    for (int tid = 0; tid < 32; ++tid) {
      const ThreadId thread = AddThread(fmt::format("worker-{}", tid), 100 + tid);
      for (int64_t time_ns = 0, left = 31'250; left > 0; --left) {
        const int64_t weight_ns = kMillisecond + random() % 50'000;
        batch_.samples.push_back(
            {kStartNs + time_ns, weight_ns, thread, sites[skewed(sites.size())]});
        time_ns += weight_ns;
      }
    }
  }

  absl::Status Write(int fd) {
    batch_.begin_ns = kStartNs;
    for (const Sample& sample : batch_.samples) {
      batch_.end_ns = std::max(batch_.end_ns, sample.time_ns + sample.weight_ns);
    }
    batch_.health.period_ns = kMillisecond;
    batch_.last = true;
    SegmentWriter writer({.host = "db1", .target = target_, .frequency_hz = 1000, .cpus = 2});
    PERFD_ASSIGN(const std::string bytes, writer.Write(builder_.tables(), std::move(batch_)));
    return WriteAll(fd, bytes);
  }

 private:
  ThreadId AddThread(const std::string& name, int32_t tid) {
    const Process process{.host = builder_.Add("db1"), .pid = 41, .name = builder_.Add("shop")};
    return builder_.Add(Thread{builder_.Add(process), tid, builder_.Add(name)});
  }

  StackId Call(StackId callers, const std::string& function, uint32_t line,
               const std::string& module = "shop") {
    const Frame frame{.function = builder_.Add(function),
                      .file = line == 0 ? StringId{} : builder_.Add(source_),
                      .line = line,
                      .module = builder_.Add(Module{.path = builder_.Add(module)})};
    return builder_.Add(Stack{callers, builder_.Add(frame)});
  }

  void Run(ThreadId thread, StackId stack, int64_t begin_ms, int64_t end_ms) {
    const SiteId site = builder_.Add(Site{.stack = stack});
    for (int64_t ms = begin_ms; ms < end_ms; ++ms) {
      batch_.samples.push_back({kStartNs + ms * kMillisecond, kMillisecond, thread, site});
    }
  }

  void Wait(ThreadId thread, int64_t begin_ms, int64_t end_ms, Site site) {
    site.state = State::kBlocked;
    site.exact = true;
    batch_.samples.push_back({kStartNs + begin_ms * kMillisecond,
                              (end_ms - begin_ms) * kMillisecond, thread, builder_.Add(site)});
  }

  std::string source_;
  std::string target_ = "shop --port 80";
  TableBuilder builder_;
  Batch batch_;
};

}  // namespace
}  // namespace perfd

int main(int argc, char** argv) {
  if (argc != 3) return 2;
  const std::string kind = argv[1];
  perfd::Fixture fixture(argv[2]);
  if (kind == "shop") fixture.Shop(4000);
  if (kind == "shop-before") fixture.Shop(2000);
  if (kind == "hostile") fixture.Hostile();
  if (kind == "deep") fixture.Deep();
  if (kind == "million") fixture.Million();
  return fixture.Write(STDOUT_FILENO).ok() ? 0 : 1;
}
