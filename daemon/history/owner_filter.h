// Copies a stream of history, with only the processes of one owner. Whatever else it said of other
// processes is left out too, such as which of them ended a wait.
#pragma once

#include <string>
#include <string_view>

#include "fold/recording_writer.h"

namespace perfd {

class OwnerFilter {
 public:
  // `label` is the key and value that the owner's processes have.
  OwnerFilter(std::pair<std::string, std::string> label, ByteSink sink);

  // Takes the stream in pieces of any size.
  absl::Status Feed(std::string_view bytes);

 private:
  const std::pair<std::string, std::string> label_;
  StreamReader reader_;
  RecordingWriter writer_;
};

}  // namespace perfd
