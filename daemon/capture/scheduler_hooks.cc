#include "daemon/capture/scheduler_hooks.h"

#include <bpf/libbpf.h>

#include "base/units.h"
#include "daemon/capture/kernel_features.h"

namespace perfd {
namespace {

template <class T>
void Publish(T& setting, std::type_identity_t<T> value) {
  __atomic_store_n(&setting, value, __ATOMIC_SEQ_CST);
}

bpf_link* AttachHook(const bpf_program* program) {
  if (bpf_program__type(program) != BPF_PROG_TYPE_KPROBE) return bpf_program__attach(program);
  return bpf_program__attach_kprobe(program, false, ProbeKernelFeatures().resume_hook.c_str());
}

}  // namespace

void SchedulerHooks::Detach::operator()(bpf_link* link) const { bpf_link__destroy(link); }

SchedulerHooks::SchedulerHooks(Programs programs, perfd_settings& settings)
    : programs_(programs), settings_(settings) {}

SchedulerHooks::~SchedulerHooks() = default;

absl::Status SchedulerHooks::Set(Link& link, bool wanted, const bpf_program* program) {
  if (wanted != (link != nullptr)) link.reset(wanted ? AttachHook(program) : nullptr);
  if (wanted == (link != nullptr)) return absl::OkStatus();
  return WithRemedy(ErrnoError("cannot attach to the scheduler"),
                    "`perfd --log-level debug` logs the kernel's reasons");
}

absl::Status SchedulerHooks::Attach(HookSet wanted) {
  Stop();
  PERFD_TRY(Set(resume_, wanted.resume, programs_.resume));
  PERFD_TRY(Set(switch_, wanted.switches, programs_.on_switch));
  return Set(waking_, wanted.wakers, programs_.on_waking);
}

// The flag says that the hook can be relied on, so it is set only while that is attached.
absl::Status SchedulerHooks::StampSwitches(bool wanted) {
  if (!wanted) Publish(settings_.switch_hooked, 0);
  PERFD_TRY(Set(switch_, wanted, programs_.on_switch));
  Publish(settings_.switch_hooked, wanted);
  return absl::OkStatus();
}

void SchedulerHooks::Start() {
  Publish(settings_.switch_hooked, switch_ != nullptr);
  Publish(settings_.wakers, waking_ != nullptr);
  Publish(settings_.hooked_ns, MonotonicNs());
  Publish(settings_.resume_hooked, resume_ != nullptr);
}

void SchedulerHooks::StartFullTime() {
  Divide(0, 0);
  Start();
}

void SchedulerHooks::StartWindow(int64_t length_ns, int64_t stands_for_ns, double density,
                                 int64_t run_ns) {
  // A wait spans two switches, and a wake-up.
  Publish(settings_.part_time.delay_ns, run_ns * (waking_ ? 3 : 2));
  Publish(settings_.part_time.density, static_cast<int64_t>(density * int{PERFD_SCALE_UNIT}));
  Publish(settings_.part_time.scale, stands_for_ns * PERFD_SCALE_UNIT / length_ns);
  Publish(settings_.part_time.window_end_ns, MonotonicNs() + length_ns);
  Start();
}

void SchedulerHooks::Divide(int64_t head_ns, int64_t claim_ns) {
  Publish(settings_.part_time.claim_ns, claim_ns);
  Publish(settings_.part_time.head_ns, head_ns);
}

void SchedulerHooks::Stop() {
  Publish(settings_.switch_hooked, 0);
  Publish(settings_.resume_hooked, 0);
}

}  // namespace perfd
