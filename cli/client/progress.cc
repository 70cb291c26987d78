#include "cli/client/progress.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>

#include <fmt/format.h>

#include "base/units.h"
#include "cli/text/overhead.h"

namespace perfd {
namespace {

// 0 unless standard error is a terminal, and this job is in its foreground.
int ProgressColumns() {
  winsize size{};
  if (ioctl(STDERR_FILENO, TIOCGWINSZ, &size) != 0) return 0;
  const pid_t foreground = tcgetpgrp(STDERR_FILENO);
  if (foreground > 0 && foreground != getpgrp()) return 0;
  return size.ws_col > 0 ? size.ws_col : 80;
}

}  // namespace

void Progress::Add(const Batch& batch) {
  if (begin_ns_ == 0) begin_ns_ = batch.begin_ns;
  end_ns_ = batch.end_ns;
  samples_ += std::ssize(batch.samples);
  cost_ns_ += batch.health.cost_ns;
  capacity_ns_ += batch.health.capacity_ns;
  for (const auto& [cause, count] : batch.health.losses) lost_events_ += count;
}

std::string Progress::Summary() const {
  std::string text = FormatCount(samples_) + (samples_ == 1 ? " sample" : " samples");
  if (lost_events_ > 0) text += fmt::format(" · {} lost", FormatCount(lost_events_));
  if (capacity_ns_ > 0) text += " · " + OverheadLabel(cost_ns_, capacity_ns_);
  return text;
}

void Progress::Draw(int64_t elapsed_ns) {
  if (beside_output_ && elapsed_ns < kSecond) return;
  const std::string text = fmt::format("recording {} s · {}", elapsed_ns / kSecond, Summary());
  width_ = std::max<int>(width_, text.size());
  Paint(text);
}

void Progress::Erase() {
  if (width_ > 0) Paint("");
  width_ = 0;
}

// The cursor goes back to where it was, so that whatever is printed next lands in its place.
void Progress::Paint(const std::string& text) const {
  const int columns = ProgressColumns();
  if (columns <= width_) return;
  const std::string line =
      beside_output_ ? fmt::format("\0337\033[{}G{:>{}}\0338", columns - width_, text, width_)
                     : fmt::format("\r{}\033[K\r", text);
  std::fputs(line.c_str(), stderr);
}

}  // namespace perfd
