// The helper can open nothing, so it asks its client for debug files.
#pragma once

#include <functional>

#include "object/helper/elf_file.h"
#include "object/protocol/requests.h"

namespace perfd {

// An invalid descriptor means that there are no more candidates.
using FileSource = std::function<UniqueFd(const FileQuery&)>;

// The first candidate that is an ELF file and that `accept` takes, or null.
inline std::unique_ptr<ElfFile> FirstAccepted(const FileSource& files, FileQuery query,
                                              const std::function<bool(ElfFile&)>& accept) {
  for (;; ++query.skip) {
    UniqueFd fd = files(query);
    if (!fd) return nullptr;
    auto file = ElfFile::Open(std::move(fd));
    if (file.ok() && accept(**file)) return *std::move(file);
  }
}

}  // namespace perfd
