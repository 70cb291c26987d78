// Filters each batch of a source as it passes, and holds none of them.
//
// Some filters need a fact about the whole source: where it starts, which threads are idle, which
// operations are slow, whether anything has a name exactly. Those cost another reading of it.
#pragma once

#include <functional>
#include <optional>

#include "cli/query/idleness.h"
#include "cli/query/span_filter.h"
#include "cli/query/stack_edits.h"
#include "cli/query/thread_filter.h"
#include "cli/query/wait_class.h"

namespace perfd {

class Selection {
 public:
  struct Options {
    bool totals_suffice = false;  // for the source's roll-ups
    bool finds_idle = false;      // for FindIdle
    bool finds_wakers = false;    // for VisitWakers
    bool may_read_again = false;  // after this selection, by another
    size_t max_spans = SIZE_MAX;  // that --span and --slow may hold
  };

  // The source must outlive it.
  Selection(const Source& source, Filters filters, Options options);
  Selection(const Selection&) = delete;
  Selection& operator=(const Selection&) = delete;

  // Visits the filtered batches, each once. Filters of time and spans recount the ledgers; those of
  // states and stacks leave them. Frames are hidden only on import: see Importers.
  absl::Status Visit(const BatchVisitor& visit);
  // The same, but usually quicker, since it guesses. After a wrong guess it calls `restart` and
  // begins again.
  absl::Status VisitOrRestart(const BatchVisitor& visit, const std::function<void()>& restart);
  // For the rows of the batches that are being visited.
  ImporterFactory Importers(StackEdits edits) {
    return EditingImporters(edits, filters_, hide_, classifier_);
  }
  bool filters_spans() const { return !filters_.spans.empty() || filters_.slow; }
  void NeedSamples() { options_.totals_suffice = false; }

  // The rest are for after a visit.
  Warnings warnings() const;
  TimeWindow extent() const { return extent_; }
  // By thread row of any tables.
  std::vector<bool> FindIdle(const Tables& tables);
  // Whether filters of threads, states or stacks rejected a sample.
  bool rejected_any() const { return rejected_any_; }
  // Whether the selection has tasks, in place of threads or beside them.
  bool has_tasks() const { return has_tasks_; }
  // If the source has events and no time at all, the name of one.
  std::string_view timeless_event() const { return has_time_ ? std::string_view() : an_event_; }
  // Whether they may have taken only some of a process's threads.
  bool splits_processes() const {
    return rejected_any_ && (!filters_.threads.empty() || filters_.no_idle);
  }
  // All the samples and wake-ups of the threads that were selected or woke another, whatever those
  // filters and the spans say.
  absl::Status VisitWakers(const BatchVisitor& visit);

 private:
  bool takes_all() const;
  bool IsGuessing() const;
  absl::Status Prepare();
  absl::Status FindWindow();
  absl::Status Survey();
  absl::Status Read(ReadRequest request, const BatchVisitor& before_spans,
                    const BatchVisitor& visit, bool inside_spans = true);
  absl::Status ReadSelected(const BatchVisitor& visit);
  void WeighIdleness(const DecodedBatch& decoded);
  bool IsIdle(ThreadId thread);
  void NoteWakers(const DecodedBatch& decoded);
  void Involve(ThreadId thread);
  void KeepThreads(DecodedBatch& decoded);
  void KeepSites(DecodedBatch& decoded);
  bool TakesSite(const Site& site) const;

  const Source& source_;
  const Filters filters_;
  Options options_;

  ThreadDirectory directory_;
  ThreadFilter threads_;
  std::optional<SpanFilter> spans_;  // once they are chosen
  StackMatcher focus_;
  StackMatcher ignore_;
  StackMatcher hide_;

  // Facts about the whole source.
  bool prepared_ = false;
  std::optional<TimeWindow> window_;
  bool window_takes_all_ = false;
  std::optional<KnownLateNames> late_names_;  // once there has been a reading
  std::vector<IdleEvidence> idle_;            // by identity
  int64_t idle_length_ns_ = 0;                // the time that they are idle throughout
  std::vector<bool> involved_;                // by identity: for VisitWakers
  Warnings filter_warnings_;

  // Of the latest reading.
  TimeWindow extent_;
  Warnings source_warnings_;
  size_t sites_noted_ = 0;
  std::optional<WaitClassifier> classifier_;  // of the segment

  bool guessed_wrong_ = false;
  bool selected_any_ = false;
  bool rejected_any_ = false;
  bool has_tasks_ = false;
  bool has_time_ = false;
  std::string an_event_;
};

}  // namespace perfd
