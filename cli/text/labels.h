// What frames, threads and states are called in every view and format. The results are untrusted
// text: pass them through Printable on the way to a terminal.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "proto/tables.h"

namespace perfd {

// The frames that a query (StackEdits::mark_gaps) puts where real ones are missing.
inline constexpr std::string_view kCutLabel = "[cut]";
inline constexpr std::string_view kUnsampledLabel = "[unsampled]";
inline constexpr std::string_view kLostLabel = "[lost]";
inline constexpr std::string_view kNoStackLabel = "[no stack]";
inline constexpr std::string_view kUnknownLabel = "[unknown]";

// The function's name, or "libx.so+0x1a40" for the unwind entry of code that has none.
std::string FunctionLabel(const Tables& tables, const Frame& frame);
// "store.cc:88", or empty.
std::string LocationLabel(const Tables& tables, const Frame& frame);
// "Store::commit store.cc:88", or only the function.
std::string LineLabel(const Tables& tables, const Frame& frame);
// "libc.so.6", "[kernel]", "[python]".
std::string ModuleLabel(const Tables& tables, const Frame& frame);
// "running", "runnable: cgroup throttled", "blocked: disk".
std::string StateLabel(const Tables& tables, const Site& site);
// The same, but a futex by what it is for: "blocked: queue". Formats keep to StateLabel.
std::string DoingLabel(const Tables& tables, const Site& site);
std::string WithoutAnonymousNamespace(std::string_view name);
// The file, peer or lock of a wait: "orders.log", "accounts_lock", "#4711" for a pipe; or empty.
std::string SubjectLabel(const Tables& tables, const Site& site);
// The thread's name, or else its process's.
std::string ThreadLabel(const Tables& tables, ThreadId thread);
// What was recorded: "sqlite3 shop.db", "pid 41 and 2 more", or empty.
std::string TargetLabel(const std::vector<Origin>& origins);

// At most `columns` characters. A C++ name gives up its parameters, then its template arguments,
// then its start.
std::string ShortName(std::string_view function, size_t columns);

// The frames sorted into groups that are numbered from 0.
struct FrameKeys {
  std::vector<uint32_t> of_frame;
  std::vector<std::string> names;  // by key
  std::vector<FrameId> examples;   // by key: its first frame

  uint32_t operator[](FrameId frame) const { return of_frame[Index(frame)]; }
};
FrameKeys KeyByFunction(const Tables& tables);
FrameKeys KeyByLine(const Tables& tables);
FrameKeys KeyByModule(const Tables& tables);

}  // namespace perfd
