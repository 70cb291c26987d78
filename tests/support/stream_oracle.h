// Reads any bytes as a stream, and follows every id that the reader hands out.
#pragma once

#include <string>
#include <vector>

#include "proto/stream.h"

namespace perfd::test {

struct StreamContents {
  std::vector<Batch> batches;  // with their ids in `builder`
  TableBuilder builder;
  std::vector<std::string> warnings;
  absl::Status failure;
};

inline StreamContents ReadInPieces(std::string_view bytes, size_t piece_bytes) {
  StreamContents contents;
  StreamReader reader;
  for (size_t at = 0; at <= bytes.size(); at += piece_bytes) {
    reader.Feed(bytes.substr(at, piece_bytes));
    if (at + piece_bytes > bytes.size()) reader.EndOfInput();
    while (true) {
      auto next = reader.Next();
      if (next.ok() && !next->has_value()) break;
      if (next.ok()) {
        TableImporter((*next)->tables, contents.builder).Import((*next)->batch);
        contents.batches.push_back(std::move((*next)->batch));
      } else if (absl::IsDataLoss(next.status())) {
        contents.warnings.emplace_back(Message(next.status()));
      } else {
        contents.failure = next.status();
        return contents;
      }
    }
  }
  return contents;
}

}  // namespace perfd::test
