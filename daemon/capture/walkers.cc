#include "daemon/capture/walkers.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <fmt/format.h>

#include "base/owner.h"

namespace perfd {
namespace {

// The walker of Python for `on_timer` is `python_on_timer`.
struct WalkedHook {
  const char* program;
  const char* walkers_map;
};
constexpr WalkedHook kWalkedHooks[] = {{"on_timer", "timer_walkers"},
                                       {"on_waking", "waker_walkers"},
                                       {"on_fault", "fault_walkers"},
                                       {"on_resume", "wait_walkers"},
                                       {"on_finish_task_switch", "wait_walkers"}};

bpf_program* WalkerFor(const bpf_object& object, const std::string& name, std::string_view hook) {
  return bpf_object__find_program_by_name(&object, fmt::format("{}_{}", name, hook).c_str());
}

// Both were opened from the same file.
absl::Status ShareMaps(const bpf_object& loaded, bpf_object& opened) {
  const bpf_map* theirs = nullptr;
  for (bpf_map* ours = nullptr; (ours = bpf_object__next_map(&opened, ours)) != nullptr;) {
    theirs = bpf_object__next_map(&loaded, theirs);
    if (bpf_map__reuse_fd(ours, bpf_map__fd(theirs)) != 0) return ErrnoError("cannot share a map");
  }
  return absl::OkStatus();
}

void ChoosePrograms(const bpf_object& loaded, bpf_object& opened, const std::string& name) {
  for (bpf_program* it = nullptr; (it = bpf_object__next_program(&opened, it)) != nullptr;) {
    const std::string_view program = bpf_program__name(it);
    const bpf_program* hook =
        program.starts_with(name + "_")
            ? bpf_object__find_program_by_name(&loaded, bpf_program__name(it) + name.size() + 1)
            : nullptr;
    bpf_program__set_autoload(it, hook != nullptr && bpf_program__autoload(hook));
  }
}

}  // namespace

VerifierCounts VerifierCountsOf(const bpf_object& loaded) {
  VerifierCounts counts;
  for (bpf_program* it = nullptr; (it = bpf_object__next_program(&loaded, it)) != nullptr;) {
    bpf_prog_info info{};
    uint32_t size = sizeof(info);
    if (bpf_program__autoload(it) &&
        bpf_obj_get_info_by_fd(bpf_program__fd(it), &info, &size) == 0) {
      counts[bpf_program__name(it)] = info.verified_insns;
    }
  }
  return counts;
}

struct Walkers::Loaded {
  Owned<bpf_object, bpf_object__close> object;
  Owned<bpf_link, bpf_link__destroy> sweep;
};

Walkers::~Walkers() { AwaitLoads(); }

absl::StatusOr<std::unique_ptr<Walkers::Loaded>> Walkers::LoadNow(uint16_t runtime,
                                                                  const std::string& name) const {
  auto loaded = std::make_unique<Loaded>();
  loaded->object.reset(bpf_object__open_mem(image_.data(), image_.size(), nullptr));
  if (loaded->object == nullptr) return ErrnoError("cannot open its probes");
  bpf_object& object = *loaded->object;
  const bpf_program* sweep = WalkerFor(object, name, "sweep");
  if (sweep == nullptr) return absl::NotFoundError("it has no probes");
  ChoosePrograms(probes_, object, name);
  PERFD_TRY(ShareMaps(probes_, object));
  if (bpf_object__load(&object) != 0) return ErrnoError("the kernel refused its probes");

  loaded->sweep.reset(bpf_program__attach_iter(sweep, nullptr));
  if (loaded->sweep == nullptr) return ErrnoError("cannot attach its probes");
  for (const WalkedHook& hook : kWalkedHooks) {
    const bpf_program* walker = WalkerFor(object, name, hook.program);
    if (!bpf_program__autoload(walker)) continue;
    const uint32_t key = runtime;
    const int program_fd = bpf_program__fd(walker);
    if (bpf_map_update_elem(bpf_object__find_map_fd_by_name(&probes_, hook.walkers_map), &key,
                            &program_fd, BPF_ANY) != 0) {
      return ErrnoError("cannot attach its probes");
    }
  }
  return loaded;
}

void Walkers::Load(uint16_t runtime, std::string_view name) {
  const std::lock_guard lock(mutex_);
  if (loads_.contains(runtime)) return;
  loads_[runtime] = std::async(std::launch::async, [this, runtime, name = std::string(name)] {
    pthread_setname_np(pthread_self(), "load");
    absl::StatusOr<std::unique_ptr<Loaded>> loaded = LoadNow(runtime, name);
    const std::lock_guard lock(mutex_);
    if (loaded.ok()) {
      loaded_[runtime] = *std::move(loaded);
      return;
    }
    notices_.push_back(fmt::format(
        "stacks have no {} frames: {}; `perfd --log-level debug` logs the kernel's reasons", name,
        Message(loaded.status())));
  });
}

void Walkers::AwaitLoads() {
  std::unique_lock lock(mutex_);
  const auto loads = loads_;
  lock.unlock();
  for (const auto& [runtime, load] : loads) load.wait();
}

std::map<uint16_t, int> Walkers::SweepLinks() {
  const std::lock_guard lock(mutex_);
  std::map<uint16_t, int> links;
  for (const auto& [runtime, loaded] : loaded_) links[runtime] = bpf_link__fd(loaded->sweep.get());
  return links;
}

VerifierCounts Walkers::verifier_counts() {
  const std::lock_guard lock(mutex_);
  VerifierCounts counts;
  for (const auto& [runtime, loaded] : loaded_) counts.merge(VerifierCountsOf(*loaded->object));
  return counts;
}

std::vector<std::string> Walkers::TakeNotices() {
  const std::lock_guard lock(mutex_);
  return std::exchange(notices_, {});
}

}  // namespace perfd
