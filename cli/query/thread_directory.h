#pragma once

#include <optional>
#include <vector>

#include "fold/identities.h"

namespace perfd {

// Knows a thread again in any segment, and in any reading of the source.
class ThreadDirectory {
 public:
  // The tables that later rows are of. They may grow, and must last until the next call.
  void StartSegment(const Tables& tables) { importer_.emplace(tables, builder_); }

  // The thread's row in tables(), and its number, which is the same for all its rows.
  ThreadId RowOf(ThreadId thread) { return (*importer_)(thread); }
  size_t IdentityOf(ThreadId thread) { return identities_(RowOf(thread)); }

  const Tables& tables() const { return builder_.tables(); }

 private:
  TableBuilder builder_;
  ThreadIdentities identities_{builder_.tables()};
  std::optional<TableImporter> importer_;
};

// The element, after growing the vector to have it.
template <class Element>
decltype(auto) GrowTo(std::vector<Element>& elements, size_t index) {
  if (index >= elements.size()) elements.resize(index + 1);
  return elements[index];
}

}  // namespace perfd
