// For tests that link cli_query.
#pragma once

#include <stdexcept>

#include "base/flags.h"
#include "base/text.h"
#include "cli/query/query.h"
#include "cli/source/files.h"
#include "tests/support/text_recording.h"

namespace perfd::test {

inline Needs EverySample(StackEdits edits = {}) { return {edits, Instants::kAll, KeepsEverySpan}; }

// `arguments` are flags, with a space between words.
inline Filters FiltersOf(std::string_view arguments) {
  Filters filters;
  Flags flags("test", "");
  DeclareFilters(flags, filters);
  const std::vector<std::string_view> words = Split(arguments, ' ');
  if (!flags.Parse({words.begin(), words.end()}).ok()) throw std::runtime_error("bad filters");
  return filters;
}

inline Profile ProfileOf(const TextRecording& recording, std::string_view filters = "--native",
                         Needs needs = EverySample()) {
  return RunQuery(RecordedSource(recording.Bytes()), {FiltersOf(filters), std::move(needs)})
      .value();
}

inline Profile ProfileOf(std::string_view text, std::string_view filters = "--native",
                         Needs needs = EverySample()) {
  return ProfileOf(TextRecording(text), filters, std::move(needs));
}

}  // namespace perfd::test
