// The stream carries every field, and each kind of damage costs only what it must.

#include <zlib.h>
#include <zstd.h>

#include <random>

#include <gmock/gmock.h>

#include "base/file.h"
#include "proto/stream.pb.h"
#include "tests/support/stream_oracle.h"

namespace perfd::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

// Makes batches in which every field of every row is random.
class RandomRecorder {
 public:
  explicit RandomRecorder(uint32_t seed) : random_(seed) {}

  const Tables& tables() const { return builder_.tables(); }

  Batch Next(int rows) {
    for (int i = 0; i < rows; ++i) AddRows();
    const Tables& t = tables();
    Batch batch{.begin_ns = Quantity(), .end_ns = Quantity()};
    for (int i = 0; i < rows; ++i) {
      batch.samples.push_back(
          {Quantity(), Quantity(), Any<ThreadId>(t.threads), Any<SiteId>(t.sites)});
      batch.memory.push_back({Any<ProcessId>(t.processes), Quantity(), Quantity()});
      batch.spans.push_back({Text(), random_(), Any<ThreadId>(t.threads), Any<ThreadId>(t.threads),
                             Quantity(), Quantity(), Flip()});
      batch.calls.push_back({Text(), Any<FrameId>(t.frames), Quantity()});
      AddRowsOfVersion2(batch);
    }
    std::ranges::sort(batch.samples, {},
                      [](const Sample& s) { return std::pair(s.thread, s.time_ns); });
    batch.ledgers.push_back({Any<ThreadId>(t.threads), 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, Quantity()});
    batch.task_samples = batch.samples;
    batch.task_ledgers = batch.ledgers;
    batch.health = {Quantity(), Quantity(), Quantity(), Shedding::kNoWakers, {{"ring", Quantity()}},
                    Flip(),     Flip(),     Quantity(), Quantity(),          Quantity(),
                    Quantity(), Quantity()};
    batch.notices = {"a notice"};
    return batch;
  }

 private:
  template <class T>
  T Any(const auto& rows) {
    return static_cast<T>(random_() % std::size(rows));
  }
  int64_t Quantity() { return static_cast<int64_t>(random_() >> (4 + random_() % 60)); }
  int32_t Small() { return static_cast<int32_t>(random_() % 100'000); }
  bool Flip() { return random_() % 2 == 0; }
  StringId Text() { return builder_.Add("name " + std::to_string(random_() % 50)); }

  void AddRowsOfVersion2(Batch& batch) {
    const Tables& t = tables();
    const double root = Small();  // the stream keeps a square's root, to the nanosecond
    batch.totals.push_back({Any<ThreadId>(t.threads), Any<SiteId>(t.sites),
                            TotalNs{Quantity()} * Small(), Quantity(), Quantity(), root * root,
                            4 * root * root});
    batch.task_totals = batch.totals;
    batch.late_names.push_back({Any<JitAddressId>(t.jit_addresses), Any<FrameId>(t.frames)});
    batch.wakeups.push_back({Quantity(), Any<ThreadId>(t.threads), Any<ThreadId>(t.threads),
                             Any<WakerKind>(kWakerKindNames), Flip()});
    batch.events.push_back({Any<EventTypeId>(t.event_types), Any<ThreadId>(t.threads),
                            Any<SiteId>(t.sites), Quantity(), Quantity(), random_()});
    batch.holdings.push_back({Any<ThreadId>(t.threads), Any<SiteId>(t.sites), Quantity(),
                              Quantity(), Quantity(), Quantity()});
    batch.memory.push_back({Any<ProcessId>(t.processes), Quantity(), Quantity(), Quantity(),
                            Quantity(), Quantity(), Quantity(), Flip(), Flip(), Flip()});
  }

  void AddRows() {
    const Tables& t = tables();
    builder_.Add(JitAddress{random_(), random_()});
    builder_.Add(EventType{Text(), Text()});
    builder_.Add(Task{random_(),
                      Any<TaskId>(t.tasks),
                      Any<StackId>(t.stacks),
                      {{Text(), Text()}},
                      Text(),
                      Crowd::kBusy});
    builder_.Add(Module{Text(), Text(), Naming::kExportsOnly, Text()});
    builder_.Add(Frame{Text(), Text(), static_cast<uint32_t>(random_()), Any<ModuleId>(t.modules),
                       random_(), random_(), Any<FrameKind>(kFrameKindNames),
                       FrameRole::kSystemCall, Flip(), Any<JitAddressId>(t.jit_addresses)});
    builder_.Add(Stack{Any<StackId>(t.stacks), Any<FrameId>(t.frames)});
    builder_.Add(Process{Text(),
                         Small(),
                         Small(),
                         Quantity(),
                         Text(),
                         Text(),
                         Text(),
                         Text(),
                         Text(),
                         {{Text(), Text()}},
                         Text()});
    builder_.Add(Thread{Any<ProcessId>(t.processes), Small(), Text(), Any<TaskId>(t.tasks)});
    builder_.Add(Site{Any<StackId>(t.stacks), Text(), Any<ThreadId>(t.threads),
                      Any<StackId>(t.stacks), Any<State>(kStateNames), Any<Reason>(kReasonNames),
                      Any<Cut>(kCutNames), Any<WakerKind>(kWakerKindNames), Any<Cut>(kCutNames),
                      Flip(), Flip(), Any<WaitsFor>(kWaitsForNames)});
  }

  std::mt19937_64 random_;
  TableBuilder builder_;
};

// Each batch's bytes.
std::vector<std::string> RandomSegment(uint32_t seed, int batches) {
  RandomRecorder recorder(seed);
  SegmentWriter writer({});
  std::vector<std::string> pieces;
  for (int i = 0; i < batches; ++i) {
    Batch batch = recorder.Next(2);
    batch.last = i == batches - 1;
    pieces.push_back(writer.Write(recorder.tables(), batch).value());
  }
  return pieces;
}

std::string Joined(const std::vector<std::string>& pieces) {
  std::string bytes;
  for (const std::string& piece : pieces) bytes += piece;
  return bytes;
}

std::string Word(uint32_t value) { return {reinterpret_cast<const char*>(&value), sizeof(value)}; }

// A segment of one batch, framed as docs/stream-format.md says.
std::string Framed(const std::string& message, uint32_t version = kStreamVersion) {
  std::string packed(ZSTD_compressBound(message.size()), '\0');
  packed.resize(ZSTD_compress(packed.data(), packed.size(), message.data(), message.size(), 1));
  return "\x89PERFD\r\n" + Word(version) + Word(packed.size()) +
         Word(crc32_z(0, reinterpret_cast<const Bytef*>(packed.data()), packed.size())) + packed;
}

TEST(Stream, EveryFieldComesBack) {
  for (uint32_t seed = 0; seed < 30; ++seed) {
    RandomRecorder recorder(seed);
    const Origin origin{"1.2", "db1", "pid 41", 997, 8, seed % 2 == 0, "aarch64"};
    SegmentWriter writer(origin);
    StreamReader reader;
    for (int i = 0; i < 4; ++i) {
      const Batch batch = recorder.Next(static_cast<int>(seed));
      reader.Feed(writer.Write(recorder.tables(), batch).value());
      const DecodedBatch decoded = reader.Next().value().value();
      EXPECT_TRUE(decoded.batch == batch) << "seed " << seed;
      EXPECT_TRUE(decoded.origin == origin);
      EXPECT_EQ(decoded.starts_segment, i == 0);
      const Tables& a = decoded.tables;
      const Tables& b = recorder.tables();
      EXPECT_TRUE(a.strings == b.strings && a.modules == b.modules && a.frames == b.frames &&
                  a.stacks == b.stacks && a.processes == b.processes && a.threads == b.threads &&
                  a.sites == b.sites && a.jit_addresses == b.jit_addresses && a.tasks == b.tasks &&
                  a.event_types == b.event_types);
    }
  }
}

TEST(Stream, PiecesOfAnySizeReadAlike) {
  const std::string bytes = Joined(RandomSegment(1, 3)) + Joined(RandomSegment(2, 2));
  const StreamContents whole = ReadInPieces(bytes, bytes.size());
  EXPECT_EQ(whole.batches.size(), 5U);
  for (const size_t piece_bytes : {1, 7, 100}) {
    const StreamContents pieces = ReadInPieces(bytes, piece_bytes);
    EXPECT_TRUE(pieces.batches == whole.batches);
    EXPECT_THAT(pieces.warnings, IsEmpty());
  }
}

TEST(Stream, ACutAtAnyByteKeepsEveryWholeBatchAndWarns) {
  const std::vector<std::string> pieces = RandomSegment(3, 3);
  const std::string bytes = Joined(pieces);
  for (size_t size = 0; size <= bytes.size(); ++size) {
    const UniqueFd file(memfd_create("cut", 0));
    ASSERT_EQ(pwrite(file.get(), bytes.data(), size, 0), static_cast<ssize_t>(size));
    size_t batches = 0;
    size_t warnings = 0;
    const auto count = [&](DecodedBatch&) { return ++batches, absl::OkStatus(); };
    ASSERT_TRUE(ReadStream(file.get(), count, [&](std::string_view) { ++warnings; }).ok());
    const size_t first = pieces[0].size();
    ASSERT_EQ(batches,
              0U + (size >= first) + (size >= first + pieces[1].size()) + (size == bytes.size()));
    ASSERT_EQ(warnings, size < bytes.size() ? 1U : 0U) << size;
  }
}

TEST(Stream, AFlippedByteCostsTheRestOfItsSegmentOnly) {
  const std::vector<std::string> pieces = RandomSegment(4, 3);
  const std::string next_segment = Joined(RandomSegment(5, 2));
  for (size_t at = 0; at < pieces[1].size(); ++at) {
    std::string bytes = Joined(pieces) + next_segment;
    bytes[pieces[0].size() + at] ^= 0x40;
    const StreamContents contents = ReadInPieces(bytes, 4096);
    ASSERT_EQ(contents.batches.size(), 3U) << at;
    ASSERT_THAT(contents.warnings,
                ElementsAre(HasSubstr("byte " + std::to_string(pieces[0].size()))));
  }
}

TEST(Stream, ZerosAfterAPowerCutAreATornTail) {
  const StreamContents contents =
      ReadInPieces(RandomSegment(6, 2)[0] + std::string(4096, '\0'), 512);
  EXPECT_EQ(contents.batches.size(), 1U);
  EXPECT_EQ(contents.warnings.size(), 1U);
}

TEST(Stream, OtherFilesAndLaterVersionsAreRefusedWithTheRemedy) {
  EXPECT_THAT(Message(ReadInPieces("PERFILE2 and so on", 4).failure),
              HasSubstr("perfd-ctl record"));
  EXPECT_THAT(Message(ReadInPieces("\x89PERFD\r\n" + Word(kStreamVersion + 1), 4).failure),
              HasSubstr("upgrade perfd"));
}

TEST(Stream, ABatchThatUnpacksPastTheLimitIsRefused) {
  EXPECT_THAT(ReadInPieces(Framed(std::string(kMaxBatchBytes + 1, 'x')), 4096).warnings,
              ElementsAre(HasSubstr("64 MB")));
}

TEST(Stream, IdsAndEnumeratorsAreChecked) {
  const std::vector<void (*)(pb::Batch&)> mistakes = {
      [](pb::Batch& m) { m.mutable_stacks()->add_callers(1); },  // its own caller
      [](pb::Batch& m) { m.mutable_frames()->add_function(1); },
      [](pb::Batch& m) { m.mutable_samples()->add_thread(1); },
      [](pb::Batch& m) { m.mutable_sites()->add_stack(0), m.mutable_sites()->add_state(4); },
      [](pb::Batch& m) { m.mutable_samples()->add_thread(0), m.mutable_samples()->add_site(2); },
      [](pb::Batch& m) { m.mutable_samples()->add_weight_ns(1); },  // a column with no rows
      [](pb::Batch& m) { m.mutable_processes()->add_host(0); },     // and no labels
      [](pb::Batch& m) { m.set_begin_ns(-1); },
  };
  EXPECT_EQ(ReadInPieces(Framed(""), 64).batches.size(), 1U);
  for (const auto mistake : mistakes) {
    pb::Batch message;
    mistake(message);
    EXPECT_THAT(ReadInPieces(Framed(message.SerializeAsString()), 64).warnings,
                ElementsAre(HasSubstr("out of range")));
  }
}

TEST(Stream, ALaterReleasesEnumeratorsReadAsOther) {
  pb::Batch message;
  message.mutable_frames()->add_function(0);
  message.mutable_frames()->add_kind(200);
  message.mutable_sites()->add_stack(0);
  message.mutable_sites()->add_reason(200);
  message.mutable_sites()->add_cut(70'000);
  message.mutable_sites()->add_waker(200);
  StreamReader reader;
  reader.Feed(Framed(message.SerializeAsString()));
  const Tables& tables = reader.Next().value().value().tables;
  EXPECT_EQ(tables.frames.at(1).kind, FrameKind::kOther);
  EXPECT_EQ(tables.sites.at(1).reason, Reason::kOther);
  EXPECT_EQ(tables.sites.at(1).cut, Cut::kOther);
  EXPECT_EQ(tables.sites.at(1).waker, WakerKind::kUnknown);
}

TEST(Stream, Version1sLateNamesMoveToTheirTable) {
  pb::Batch message;
  message.set_end_ns(1);
  message.add_strings("hot");
  pb::Frames& frames = *message.mutable_frames();
  for (const int row : {0, 1}) {  // each column holds differences
    frames.add_function(row);
    frames.add_entry(row == 0 ? 7 : 0);
    frames.add_offset(row == 0 ? 0x1000 : 0);
    frames.add_kind(Index(FrameKind::kJit));
  }
  StreamReader reader;
  reader.Feed(Framed(message.SerializeAsString(), 1));
  const DecodedBatch decoded = reader.Next().value().value();
  const Tables& tables = decoded.tables;
  ASSERT_EQ(decoded.batch.late_names.size(), 1);
  const LateName& name = decoded.batch.late_names[0];
  EXPECT_EQ(tables[tables[name.frame].function], "hot");
  EXPECT_TRUE(tables[name.address] == (JitAddress{7, 0x1000}));
  EXPECT_TRUE(tables[tables.frames.at(1).awaits_name] == tables[name.address]);
  EXPECT_EQ(tables.frames.at(1).entry + tables.frames.at(1).offset, 0);
  EXPECT_EQ(decoded.origin.architecture, "x86_64");
}

TEST(Stream, Version1sSamplesWithoutTimesAreTotals) {
  pb::Batch message;
  message.mutable_samples()->add_thread(0);
  message.mutable_samples()->add_weight_ns(5);
  StreamReader reader;
  reader.Feed(Framed(message.SerializeAsString(), 1));
  const Batch batch = reader.Next().value().value().batch;
  EXPECT_THAT(batch.samples, IsEmpty());
  EXPECT_EQ(batch.totals.at(0).weight_ns, 5);
}

TEST(Tables, EqualRowsShareAnIdAndTextIsValidUtf8) {
  TableBuilder builder;
  EXPECT_EQ(builder.Add(""), StringId{});
  EXPECT_EQ(builder.Add(Stack{}), StackId{});
  EXPECT_EQ(builder.Add("main"), builder.Add(std::string("main")));
  EXPECT_EQ(builder.tables()[builder.Add("caf\xc3")], "caf?");  // cut inside a character
}

TEST(Tables, ADeepStackIsImportedWithoutRecursion) {
  TableBuilder from;
  StackId stack{};
  const FrameId frame = from.Add(Frame{from.Add("again")});
  for (int i = 0; i < 200'000; ++i) stack = from.Add(Stack{stack, frame});
  TableBuilder to;
  EXPECT_EQ(to.tables().FramesOf(TableImporter(from.tables(), to)(stack)).size(), 200'000U);
}

}  // namespace
}  // namespace perfd::test
