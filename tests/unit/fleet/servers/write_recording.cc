// usage: write_recording UNIX_SECONDS [job] < TEXT > RECORDING
// A recording from the text of tests/support/text_recording.h, that starts at the given time.
// With `job`, it has the log of wake-ups, and its processes exit.

#include "base/file.h"
#include "base/units.h"
#include "tests/support/text_recording.h"

int main(int argc, char** argv) {
  const absl::StatusOr<std::string> text = perfd::ReadAll(STDIN_FILENO);
  if (argc < 2 || !text.ok()) return 2;
  perfd::test::TextRecording recording(*text);
  const int64_t shift_ns = std::atoll(argv[1]) * perfd::kSecond - recording.batch.begin_ns;
  recording.batch.begin_ns += shift_ns;
  recording.batch.end_ns += shift_ns;
  for (perfd::Sample& sample : recording.batch.samples) sample.time_ns += shift_ns;
  for (perfd::Sample& sample : recording.batch.task_samples) sample.time_ns += shift_ns;
  if (argc > 2) recording.AsLoggedJob();
  return perfd::WriteAll(STDOUT_FILENO, recording.Bytes()).ok() ? 0 : 1;
}
