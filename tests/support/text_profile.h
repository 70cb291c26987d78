// For tests that link cli_profile.
#pragma once

#include "cli/profile/loader.h"
#include "tests/support/text_recording.h"

namespace perfd::test {

inline Profile ProfileOf(const TextRecording& recording) {
  ProfileLoader loader;
  DecodedBatch decoded{recording.batch, recording.builder.tables(), recording.origin, true};
  return loader.Add(decoded).ok() ? std::move(loader).Finish() : Profile();
}

inline Profile ProfileOf(std::string_view text) { return ProfileOf(TextRecording(text)); }

}  // namespace perfd::test
