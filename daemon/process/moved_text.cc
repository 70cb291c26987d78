#include "daemon/process/moved_text.h"

#include <unistd.h>

#include <algorithm>
#include <map>
#include <optional>

namespace perfd {
namespace {

uint64_t PageStart(uint64_t address) { return address & -static_cast<uint64_t>(getpagesize()); }

// The offset in the file that belongs at the range's start, if the file's code covers the range.
// `first` is the file's lowest range, which tells where it was loaded.
std::optional<uint64_t> OffsetOfCode(const MappedRange& range, const MappedRange& first,
                                     std::span<const LoadSegment> segments) {
  const auto mapped = std::ranges::find_if(segments, [&](const LoadSegment& segment) {
    return segment.executable == first.executable &&
           PageStart(segment.offset) <= first.file_offset &&
           first.file_offset < segment.offset + segment.size_bytes;
  });
  if (mapped == segments.end()) return std::nullopt;
  const uint64_t bias = (first.start - first.file_offset) - (mapped->address - mapped->offset);
  for (const LoadSegment& segment : segments) {
    const uint64_t start = bias + segment.address;
    if (segment.executable && range.start < start + segment.size_bytes && start < range.end) {
      return range.start - start + segment.offset;
    }
  }
  return std::nullopt;
}

}  // namespace

std::vector<MappedRange> CodeRanges(std::span<const MappedRange> ranges,
                                    const SegmentsOfRange& segments_of) {
  std::map<FileIdentity, const MappedRange*> first_of_file;
  for (const MappedRange& range : ranges) first_of_file.try_emplace(range.identity, &range);
  std::vector<MappedRange> code;
  const MappedRange* above = nullptr;  // the nearest of a file
  for (auto it = ranges.rbegin(); it != ranges.rend(); ++it) {
    // A file's code is followed by its data.
    const bool within_file =
        it->executable && !it->is_vdso() && above != nullptr && above->identity != it->identity;
    const MappedRange* first = within_file ? first_of_file[above->identity] : nullptr;
    if (const auto offset = first ? OffsetOfCode(*it, *first, segments_of(*first)) : std::nullopt) {
      code.push_back({it->start, it->end, *offset, first->identity, first->path});
      continue;
    }
    if (it->executable) code.push_back(*it);
    if (!it->is_anonymous()) above = &*it;
  }
  std::ranges::reverse(code);
  return code;
}

}  // namespace perfd
