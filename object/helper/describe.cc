#include "object/helper/describe.h"

#include <xxhash.h>

#include <algorithm>

namespace perfd {
namespace {

constexpr size_t kSampledParts = 16;
constexpr size_t kPartBytes = 4 << 10;
constexpr size_t kMostSegments = 64;

// Parts from the first to the last, which hold the headers and usually some names.
uint64_t SampledDigest(std::string_view image, uint64_t seed) {
  if (image.size() <= kSampledParts * kPartBytes) {
    return XXH3_64bits_withSeed(image.data(), image.size(), seed);
  }
  for (size_t part = 0; part < kSampledParts; ++part) {
    const size_t offset = (image.size() - kPartBytes) * part / (kSampledParts - 1);
    seed = XXH3_64bits_withSeed(image.data() + offset, kPartBytes, seed);
  }
  return seed;
}

}  // namespace

DescribeRequest::Reply Describe(const ElfFile& file, const DescribeRequest& request) {
  const std::string_view image = file.image();
  DescribeRequest::Reply reply{file.build_id(), file.has_code(),
                               request.whole
                                   ? XXH3_64bits_withSeed(image.data(), image.size(), request.seed)
                                   : SampledDigest(image, request.seed)};
  reply.has_go = file.Find(".go.buildinfo") != nullptr;
  for (const Elf64_Phdr& segment : file.segments()) {
    if (segment.p_type != PT_LOAD || reply.segments.size() == kMostSegments) continue;
    reply.segments.push_back(
        {segment.p_offset, segment.p_vaddr, segment.p_filesz, IsCode(segment)});
  }
  return reply;
}

bool HaveSameLayout(const ElfFile& file, const ElfFile& debug_file) {
  const auto text_of = [](const ElfFile& elf) {
    const auto text = std::ranges::find(elf.sections(), ".text", &ElfFile::Section::name);
    return text == elf.sections().end() ? nullptr : &text->header;
  };
  const Elf64_Shdr* ours = text_of(file);
  const Elf64_Shdr* theirs = text_of(debug_file);
  return ours == nullptr || theirs == nullptr ||
         (ours->sh_addr == theirs->sh_addr && ours->sh_size == theirs->sh_size);
}

}  // namespace perfd
