#pragma once

#include <cstdint>
#include <string>

#include "proto/model.h"

namespace perfd {

// A capture's running totals, and the line that shows them on standard error if that is a terminal.
class Progress {
 public:
  // Beside a command's own output, the line keeps to the right margin.
  explicit Progress(bool beside_output) : beside_output_(beside_output) {}
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress() { Erase(); }

  void Add(const Batch& batch);
  // "9,412 samples · overhead 0.4%", with the losses if there were any.
  std::string Summary() const;
  int64_t covered_ns() const { return end_ns_ - begin_ns_; }

  void Draw(int64_t elapsed_ns);
  void Erase();

 private:
  void Paint(const std::string& text) const;

  const bool beside_output_;
  int width_ = 0;  // of what is on the screen
  int64_t begin_ns_ = 0;
  int64_t end_ns_ = 0;
  int64_t samples_ = 0;
  int64_t cost_ns_ = 0;
  int64_t capacity_ns_ = 0;
  int64_t lost_events_ = 0;
};

}  // namespace perfd
