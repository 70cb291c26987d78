// What the daemon has read of one process's runtime, and for which times it is known to be true.
//
// A sample is older than any reading, and the target frees and reuses memory meanwhile. So a fact
// serves a sample only if it was read, or found unchanged, after that sample. Records ask, a worker
// answers all their questions in one round, and the records are tried again. Not thread-safe.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include <absl/container/flat_hash_map.h>

#include "daemon/object/background.h"
#include "daemon/process/target_memory.h"

namespace perfd {

// Its fields mean what the runtime chooses.
struct Question {
  uint32_t kind = 0;
  uint64_t subject = 0;
  uint64_t detail = 0;
  uint64_t hint = 0;  // helps to find the answer, and does not change it
  uint32_t scope = 0;
  int32_t tid = 0;  // if not 0, there is no answer once this thread has ended
};

// An answer. Each runtime derives its own. With no witness and no epoch, it is true for ever.
struct Fact {
  // Four bytes that change when the fact may have.
  struct Witness {
    uint64_t address = 0;
    uint32_t value = 0;
  };

  virtual ~Fact() = default;
  void Watch(TargetMemory& memory, uint64_t address) {
    witnesses.push_back({address, memory.At<uint32_t>(address)});
  }
  bool WitnessesAgree(TargetMemory& memory) const;

  std::vector<Witness> witnesses;
  bool ends_with_epoch = false;
  bool lasts_a_generation = false;  // its witnesses need no look until that changes
  bool older_than_epoch = false;    // it is known not to have come in place of what was freed then
  uint64_t digest = 0;              // is the same if a second reading says the same
};

// Reads one process. It is used by one worker at a time, and may keep caches of a bounded size.
class FactReader {
 public:
  virtual ~FactReader() = default;

  // Null if there is no answer now.
  virtual std::shared_ptr<const Fact> Read(TargetMemory& memory, const Question& question) = 0;
  // Before and after each round. It changes whenever the runtime frees what facts are about, in a
  // way that no witness would show.
  virtual uint64_t Epoch(TargetMemory& /*memory*/) { return 0; }
  // Likewise, but it need only change when witnesses may have. 0 if that cannot be told now.
  virtual uint64_t Generation(TargetMemory& /*memory*/) { return 0; }
  // Why this process cannot be read, as words that follow the name of its runtime's file; or empty.
  virtual std::string problem() const { return {}; }
};

template <class T>
struct Known {
  const T* fact = nullptr;  // lasts until the next Collect or Trim
  bool sure = false;        // else it may have taken the place of another since the sample
};

class Facts {
 public:
  struct Target {
    int32_t pid = 0;
    uint64_t start_stack = 0;
    Subject subject;
  };

  // `background` must outlive this.
  Facts(Background& background, Target target, std::shared_ptr<FactReader> reader)
      : background_(background), target_(std::move(target)), reader_(std::move(reader)) {}

  // Takes in the answers that have come, and starts on a record of this thread and time.
  void Begin(int32_t tid, int64_t time_ns);
  // What is known. If that is not enough for the record's time, it asks.
  template <class T>
  Known<T> Find(const Question& question) {
    const Entry& entry = EntryOf(question);
    return {static_cast<const T*>(entry.fact.get()), IsSure(entry)};
  }
  // Of all that was looked for since Begin.
  Readiness readiness() const;

  // Starts a round, unless one is under way. False if there is nothing left to ask.
  bool Send();
  // Whether that round would follow up one that left the oldest record waiting.
  bool asks_again() const { return wants_round_ && !round_ && time_ns_ <= round_ns_; }
  // Forgets what no record has needed since this time.
  void Trim(int64_t before_ns);

  bool empty() const { return entries_.empty(); }
  const std::string& problem() const { return problem_; }

 private:
  using Key = std::tuple<uint32_t, uint32_t, uint64_t, uint64_t>;
  struct Entry {
    std::shared_ptr<const Fact> fact;
    uint64_t epoch = 0;       // in which it was read
    uint64_t generation = 0;  // that it lasts for, or 0
    int64_t since_ns = 0;
    int64_t until_ns = 0;
    int64_t used_ns = 0;
    uint32_t asked_in = 0;  // the number of a round
  };
  struct Item {
    Question question;
    std::shared_ptr<const Fact> fact;  // as it was known, and then as it is
    uint64_t epoch = 0;
  };
  struct Round {
    std::vector<Item> items;
    ProgramCheck program;
    uint64_t epoch = 0;
    uint64_t generation = 0;
    int64_t end_ns = 0;
    bool done = false;  // else the job was refused
    bool alive = false;
    bool overran = false;
    std::string problem;
  };

  static Key KeyOf(const Question& it) { return {it.kind, it.scope, it.subject, it.detail}; }
  static Round Answer(Round round, FactReader& reader, const Target& target, int32_t tid);
  const Entry& EntryOf(const Question& question);
  int64_t UntilNs(const Entry& entry) const;
  bool IsSure(const Entry& entry) const;
  void Collect();
  void Store(Item item, int64_t read_by_ns);

  Background& background_;
  const Target target_;
  const std::shared_ptr<FactReader> reader_;
  absl::flat_hash_map<Key, Entry> entries_;
  std::vector<Question> questions_;  // for the next round
  bool wants_round_ = false;
  uint32_t next_round_ = 1;
  Pending<Round> round_;
  int64_t round_ns_ = 0;
  std::optional<uint64_t> epoch_;
  int64_t epoch_since_ns_ = 0;
  uint64_t generation_ = 0;
  int64_t generation_until_ns_ = 0;
  int64_t asks_from_ns_ = 0;  // earlier records make do with what is known
  ProgramCheck program_{target_.start_stack};
  bool gone_ = false;
  std::string problem_;
  // Of the current record.
  int32_t tid_ = 0;
  int64_t time_ns_ = 0;
  bool missed_ = false;
};

}  // namespace perfd
