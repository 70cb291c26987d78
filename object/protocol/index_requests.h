// Reading all of a file's DWARF a little at a time, for the daemon's index of names.
#pragma once

#include "object/protocol/requests.h"

namespace perfd {

// The next bytes of the compressed sections that naming needs, one section after another.
struct UnpackRequest {
  static constexpr RequestKind kKind = RequestKind::kUnpack;
  struct Reply {
    std::string bytes;
    uint64_t total_bytes = 0;
    std::string problem;
    PERFD_FIELDS(bytes, total_bytes, problem)
  };
  uint64_t position = 0;  // 0, or where the last reply ended
  PERFD_FIELDS(position)
};

// The names of one stretch of a file's code, wherever DWARF covers it and it has a function's name.
struct NameBlock {
  static constexpr uint64_t kBytes = 16 << 10;
  static constexpr uint32_t kNone = UINT32_MAX;

  // A SourceFrame, whose function and file are places in `texts`.
  struct Call {
    uint32_t caller = kNone;  // an earlier call, into which this is inlined
    uint32_t function = 0;
    uint32_t file = 0;
    uint32_t line = 0;
  };
  // It holds until the next begins.
  struct Row {
    uint32_t begin = 0;  // within the block
    uint32_t innermost = kNone;
  };

  std::vector<std::string> texts;
  std::vector<Call> calls;
  std::vector<Row> rows;
  std::string problem;
  PERFD_FIELDS(texts, calls, rows, problem)
};

struct NameBlockRequest {
  static constexpr RequestKind kKind = RequestKind::kNameBlock;
  using Reply = NameBlock;
  uint64_t block = 0;  // the file offset over NameBlock::kBytes
  PERFD_FIELDS(block)
};

}  // namespace perfd
