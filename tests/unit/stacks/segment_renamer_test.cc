#include "cli/symbolize/segment_renamer.h"

#include <gmock/gmock.h>

namespace perfd::test {
namespace {

constexpr uint64_t kRenamedOffset = 0x1234;

// A stack in /srv/shop, as it is recorded or as it should be afterwards.
StackId AddShopStack(TableBuilder& tables, bool named) {
  const ModuleId module = tables.Add(Module{tables.Add("/srv/shop"), tables.Add("abcd"),
                                            named ? Naming::kLines : Naming::kNothing,
                                            tables.Add(named ? "" : "stripped")});
  Frame frame{.module = module, .offset = kRenamedOffset, .role = FrameRole::kInterpreter};
  if (!named) return tables.Add(Stack{{}, tables.Add(frame)});
  frame.function = tables.Add("outer");
  frame.file = tables.Add("shop.c");
  frame.line = 10;
  const StackId outer = tables.Add(Stack{{}, tables.Add(frame)});
  frame.function = tables.Add("inner");
  frame.line = 20;
  frame.inlined = true;
  return tables.Add(Stack{outer, tables.Add(frame)});
}

// Every table and every list of a batch, with that stack wherever one can be.
Batch BatchOfEverything(TableBuilder& tables, bool named) {
  const StackId shop = AddShopStack(tables, named);
  const JitAddressId address = tables.Add(JitAddress{77, 0x7000});
  const StackId jit =
      tables.Add(Stack{shop, tables.Add(Frame{.kind = FrameKind::kJit, .awaits_name = address})});
  const FrameId late =
      tables.Add(Frame{.function = tables.Add("Shop::pay"), .kind = FrameKind::kJit});
  const Label label{tables.Add("role"), tables.Add("till")};
  const ProcessId process =
      tables.Add(Process{.pid = 7, .labels = {label}, .command = tables.Add("shop --open")});
  const TaskId parent = tables.Add(Task{.id = 1, .created_at = shop});
  const ThreadId task =
      tables.Add(Thread{.process = process, .task = tables.Add(Task{2, parent, jit, {label}})});
  const ThreadId thread = tables.Add(Thread{process, 7, tables.Add("main")});
  const SiteId running = tables.Add(Site{.stack = jit});
  const SiteId blocked = tables.Add(Site{.stack = shop,
                                         .detail = tables.Add("0x10"),
                                         .waker_thread = task,
                                         .waker_stack = jit,
                                         .state = State::kBlocked,
                                         .reason = Reason::kLock,
                                         .waker = WakerKind::kThread,
                                         .waits_for = WaitsFor::kQueue});
  const EventTypeId type = tables.Add(EventType{tables.Add("resident"), tables.Add("bytes")});
  return {.begin_ns = 10,
          .end_ns = 90,
          .samples = {{20, 30, thread, running}},
          .ledgers = {{thread, 30}},
          .memory = {{process, 15, 4096}},
          .spans = {{tables.Add("order"), 5, thread, task, 20, 40}},
          .calls = {{tables.Add("malloc"), tables.tables()[shop].frame, 3}},
          .totals = {{thread, blocked, 500, 4, 200, 16}},
          .late_names = {{address, late}},
          .wakeups = {{25, thread, task, WakerKind::kThread}},
          .events = {{type, task, running, 30, 4096, 9}},
          .task_samples = {{20, 10, task, blocked}},
          .task_ledgers = {{task, 0, 0, 10}},
          .holdings = {{thread, running, 15, 4096, 0, 8192}},
          .health = {.period_ns = 1000, .losses = {{"ring", 2}}, .wakeups_logged = true},
          .notices = {"a notice"}};
}

TEST(SegmentRenamer, NamesEveryStackAndKeepsAllElse) {
  const Origin origin{.host = "till", .continuous = true, .architecture = "x86_64"};
  const Location location{.frames = {{"outer", "shop.c", 10}, {"inner", "shop.c", 20}}};
  const ModuleOutcomes outcomes = {
      {{"abcd", "/srv/shop"}, {.improved = true, .locations = {{kRenamedOffset, location}}}}};
  TableBuilder recorded;
  SegmentRenamer renamer(recorded.tables(), origin, outcomes);
  StreamReader reader;
  reader.Feed(*renamer.Rewrite({.begin_ns = 1, .end_ns = 10}));  // so that the tables grow later
  reader.Feed(*renamer.Rewrite(BatchOfEverything(recorded, false)));
  ASSERT_TRUE(reader.Next().value().has_value());
  DecodedBatch rewritten = reader.Next().value().value();
  EXPECT_EQ(rewritten.origin, origin);

  // Equal rows have one id, so importing the result among the expected rows must add none.
  TableBuilder expected;
  const Batch expected_batch = BatchOfEverything(expected, true);
  const size_t expected_rows = expected.tables().Rows();
  EXPECT_EQ(rewritten.tables.Rows(), expected_rows);
  TableImporter(rewritten.tables, expected).Import(rewritten.batch);
  EXPECT_EQ(expected.tables().Rows(), expected_rows);
  EXPECT_TRUE(rewritten.batch == expected_batch);
}

}  // namespace
}  // namespace perfd::test
