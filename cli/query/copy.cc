#include "cli/query/copy.h"

#include "cli/query/selection.h"

namespace perfd {

absl::StatusOr<Copied> CopySelection(const Source& source, Filters filters, const ByteSink& sink) {
  filters.native = true;
  Selection selection(source, std::move(filters), {});
  RecordingWriter writer(sink, selection.Importers({}));
  PERFD_TRY(selection.Visit([&](DecodedBatch& decoded) { return writer.Add(decoded); }));
  PERFD_TRY(writer.Finish());
  return Copied{selection.extent(), selection.warnings()};
}

}  // namespace perfd
