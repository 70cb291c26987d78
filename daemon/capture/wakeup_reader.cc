#include "daemon/capture/wakeup_reader.h"

#include <algorithm>
#include <utility>

namespace perfd {

WakeupReader::WakeupReader(std::span<const perfd_meter> meters,
                           std::span<const perfd_wakeup> circles)
    : meters_(meters), circles_(circles), read_(meters.size()) {
  Restart();
}

void WakeupReader::Restart() {
  log_ = {std::vector<std::vector<perfd_wakeup>>(meters_.size()), !circles_.empty()};
  entries_ = 0;
}

void WakeupReader::Read() {
  const size_t size = circles_.size() / meters_.size();
  for (size_t cpu = 0; cpu < meters_.size(); ++cpu) {
    const auto logged = [&] { return __atomic_load_n(&meters_[cpu].logged, __ATOMIC_ACQUIRE); };
    const uint32_t end = logged();
    const uint32_t begin = std::exchange(read_[cpu], end);
    const uint32_t count = end - begin;
    entries_ += count;
    log_.whole = log_.whole && count < size && entries_ <= kMostEntries;
    if (!log_.whole) continue;

    const std::span circle = circles_.subspan(cpu * size, size);
    const std::span before_wrap = circle.subspan(begin % size);
    const size_t unwrapped = std::min<size_t>(count, before_wrap.size());
    for (const std::span part : {before_wrap.first(unwrapped), circle.first(count - unwrapped)}) {
      log_.by_cpu[cpu].insert(log_.by_cpu[cpu].end(), part.begin(), part.end());
    }
    log_.whole = logged() - begin < size;  // or it was overwritten during the copy
  }
}

LoggedWakeups WakeupReader::Take() {
  Read();
  LoggedWakeups taken = log_.whole ? std::move(log_) : LoggedWakeups{};
  Restart();
  return taken;
}

}  // namespace perfd
