// The samples of each operation.
#pragma once

#include <map>
#include <vector>

#include "cli/query/profile.h"
#include "cli/query/spans.h"

namespace perfd {

// The value that this fraction of the others are below; 0 if there are none.
int64_t Quantile(std::vector<int64_t> values, double fraction);

std::map<StringId, std::vector<Span>> SpansByName(const std::vector<Span>& spans);

// The profile must outlive it.
class OperationIndex {
 public:
  struct Piece {
    size_t sample = 0;  // its index in the profile
    int64_t ns = 0;
  };

  explicit OperationIndex(const Profile& profile);

  size_t IdentityOf(ThreadId thread) { return threads_.IdentityOf(thread); }
  std::vector<size_t> ThreadsOf(const Span& span) { return threads_.Of(span); }
  std::vector<Piece> PiecesOf(const Span& span);

 private:
  struct Entry {
    size_t sample = 0;
    int64_t reach_ns = 0;  // the latest end of this sample and those before it
  };

  const Profile& profile_;
  SpanThreads threads_;
  std::vector<std::vector<Entry>> timelines_;  // by identity
};

}  // namespace perfd
