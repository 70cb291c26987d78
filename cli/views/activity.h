// Time grouped by what threads were doing and where: the unit that the summary and the waits speak
// in.
#pragma once

#include <algorithm>
#include <array>
#include <map>
#include <string>
#include <vector>

#include "cli/views/report.h"

namespace perfd {

// Sums time by key.
template <class Key>
class Tally {
 public:
  struct Entry {
    Key key{};
    double share = 0;
  };

  void Add(const Key& key, int64_t ns) {
    sums_[key] += ns;
    total_ns_ += ns;
  }
  size_t size() const { return sums_.size(); }

  // The largest first.
  std::vector<Entry> Ranked() const {
    std::vector<Entry> entries;
    entries.reserve(sums_.size());
    for (const auto& [key, ns] : sums_) entries.push_back({key, Share(ns, total_ns_)});
    std::ranges::stable_sort(entries, std::greater(), &Entry::share);
    return entries;
  }
  Entry Top() const { return sums_.empty() ? Entry{} : Ranked().front(); }

 private:
  std::map<Key, int64_t> sums_;
  int64_t total_ns_ = 0;
};

// A wait's place, as a key. Without a line of the user's, it takes in two callers as well: a
// program often does all its waiting in one function.
using WaitingPlace = std::array<uint32_t, 3>;
WaitingPlace WaitingPlaceOf(const Report& report, StackId stack);

struct SiteWeight {
  SiteId site{};
  Weight weight;
};

// Sites with the same state, reason, place and system call.
struct Activity {
  Weight weight;
  std::vector<SiteWeight> sites;  // the heaviest first
};

enum class Grouping : uint8_t {
  kByPlace,  // but all runnable time is one activity, since its place is rarely its cause
  kByWaker,  // and by place
};
// The heaviest first.
std::vector<Activity> GroupActivities(const Report& report, const std::vector<SiteWeight>& sites,
                                      Grouping grouping);
std::vector<SiteWeight> SitesWithWeight(const std::vector<Weight>& by_site);

// The words for an activity. Those that do not apply are empty.
struct ActivityText {
  State state{};
  Reason reason{};
  std::string what;        // "blocked: disk"
  std::string detail;      // the file, peer or lock, if one has nearly all the time
  std::string details;     // otherwise "/a (60%), /b (30%) and 2 more"
  FrameId place{};         // none if the time is scattered
  double place_share = 0;  // of the time, since runnable time is not split by place
  std::string function;    // the place's
  std::string location;    // "store.cc:88"
  std::string call;        // the system call, or else the function that mostly ran
  std::string entry;       // the function that the place called on the way there
  std::string callers;     // of a place without a line: "b ← a"

  // "fdatasync under sqlite3_step", "fsync under Store::commit store.cc:88"
  std::string Where() const;
};
ActivityText DescribeActivity(const Report& report, const Activity& activity);

struct WakerText {
  WakerKind kind{};
  std::string who;  // "worker", "a timer"
  FrameId place{};
  std::string where;  // "Store::put store.cc:70"
  double share = 0;   // of the activity
};
// The waker that ended the most of its time.
WakerText DescribeWaker(const Report& report, const Activity& activity);

}  // namespace perfd
