#pragma once

#include <sys/types.h>

#include <functional>
#include <string>
#include <vector>

#include "base/owner.h"

namespace perfd::test {

struct Outcome {
  int status = -1;  // as a shell gives it: 128 + N after signal N
  std::string out;
  std::string err;
};

// A program in its own process group, with no input. The group is killed with this object.
class Subprocess {
 public:
  explicit Subprocess(const std::vector<std::string>& arguments, const std::string& directory = "");
  Subprocess(const Subprocess&) = delete;
  Subprocess& operator=(const Subprocess&) = delete;
  ~Subprocess();

  pid_t pid() const { return pid_; }
  void Signal(int signal) const;
  std::string Out() const;  // so far
  std::string Err() const;
  Outcome Wait();

 private:
  UniqueFd out_;
  UniqueFd err_;
  pid_t pid_ = -1;
  bool reaped_ = false;
};

Outcome RunProgram(const std::vector<std::string>& arguments, const std::string& directory = "");
// Runs this build's perfd-ctl.
Outcome Ctl(std::vector<std::string> arguments, const std::string& directory = "");

// Polls until the condition holds. False after `seconds`.
bool Eventually(const std::function<bool()>& condition, int seconds = 60);

}  // namespace perfd::test
