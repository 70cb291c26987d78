// Causes, threads and waits in plain words. The results are untrusted text.
#pragma once

#include <string>

#include "cli/analysis/process_tree.h"
#include "cli/views/report.h"

namespace perfd {

class CauseWords {
 public:
  explicit CauseWords(const Report& report);

  // "running", "waiting for the disk (orders.log)"
  std::string Doing(const Cause& cause) const;
  std::string Doing(const Site& site, bool with_subject = true) const;
  // "parse (parse.c:12) ← load ← main", with at most that many functions; or empty.
  std::string Where(const Cause& cause, size_t functions) const;
  // The same for the place of one stack.
  std::string Where(StackId stack, size_t functions) const;
  // "`cc1plus big.cc`", "4 worker threads of `shop`"; empty if there is only one thread at all.
  std::string Who(const Cause& cause) const;
  // The commands between it and the one that was recorded: "`g++ -c big.cc`"; or empty.
  std::string StartedBy(const Cause& cause) const;
  // What ran, when no function can be named: "unnamed code in gzip"; or empty.
  std::string Unnamed(const Cause& cause) const;
  // "running parse (parse.c:12) ← main, in `sed 1d`, started by `sh hook`". Brevity from 0 to 3.
  std::string Phrase(const Cause& cause, int brevity = 0) const;
  std::string Phrase(const ShortProcesses& processes) const;

  // "cc1plus big.cc", or in a single process its thread's name.
  std::string Name(ThreadId thread) const;
  // "make ▸ waits for a child: g++ -c big.cc ▸ waits for a child: cc1plus"; or empty.
  std::string Way(const Cause& cause) const;
  // "other programs, not recorded (80%), and its own threads (20%)"
  std::string RivalsPhrase() const;

  bool has_many_processes() const { return processes_ > 1; }

  std::string NameAndTid(ThreadId thread) const;  // "bank (tid 41)"

 private:
  std::string CommandOf(ProcessId id) const;
  bool SharesParent(const Cause& cause) const;

  const Report& report_;
  const Tables& tables_;
  ProcessTree tree_;
  size_t processes_ = 0;
  size_t threads_ = 0;
};

}  // namespace perfd
