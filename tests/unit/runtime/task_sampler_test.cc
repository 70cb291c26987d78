// The sampler's weights, on simulated tasks whose time is known.

#include "daemon/tasks/task_sampler.h"

#include <numeric>
#include <random>

#include <gmock/gmock.h>

#include "tests/support/paths.h"

namespace perfd {
namespace {

constexpr TaskLimits kSimulatedLimits{192, 64, 4096, 500, 100 * kMillisecond};

// From `born_ns` on, it waits in each of these functions in turn. With `reborn`, another task takes
// its address after each round of them. An empty name stands for a time with no task.
struct Life {
  std::vector<std::pair<std::string, int64_t>> steps;
  int64_t born_ns = 0;
  bool reborn = false;
};

class SimulatedReader : public TaskReader {
 public:
  SimulatedReader(const std::vector<Life>& lives, const int64_t& now_ns)
      : lives_(lives), now_ns_(now_ns) {}

  std::vector<uint64_t> ListNew(TargetMemory&) override {
    std::vector<uint64_t> added;
    while (listed_ < lives_.size() && lives_[listed_].born_ns <= now_ns_)
      added.push_back(++listed_);
    return added;
  }
  std::vector<TaskState> ReadStates(TargetMemory&, std::span<const uint64_t> tasks) override {
    std::vector<TaskState> states;
    for (const uint64_t task : tasks) states.push_back(At(task).first);
    return states;
  }
  TaskStack ReadStack(const TaskTools&, uint64_t task, TableBuilder& rows) override {
    const auto [state, function] = At(task);
    const StackId stack = rows.Add(Stack{{}, rows.Add(Frame{rows.Add(function)})});
    return {state, {state.id}, {}, {.stack = stack, .state = State::kBlocked}};
  }
  bool Uses(TargetMemory&, uint64_t, uint64_t) override { return false; }

 private:
  std::pair<TaskState, std::string> At(uint64_t task) const {
    const Life& life = lives_[task - 1];
    int64_t round_ns = 0;
    for (const auto& [function, ns] : life.steps) round_ns += ns;
    const uint64_t round = (now_ns_ - life.born_ns) / round_ns;
    int64_t left_ns = (now_ns_ - life.born_ns) % round_ns;
    auto step = life.steps.begin();
    for (; left_ns >= step->second; ++step) left_ns -= step->second;
    if (step->first.empty()) return {};
    const uint64_t id = task + (life.reborn ? round << 20 : 0);
    const uint64_t place = absl::HashOf(step->first);
    return {{id, absl::HashOf(life.steps[0].first), place, absl::HashOf(id, round, place)},
            step->first};
  }

  const std::vector<Life>& lives_;
  const int64_t& now_ns_;
  size_t listed_ = 0;
};

class TaskSamplerTest : public testing::Test {
 protected:
  static constexpr int64_t kStartNs = kHour;

  // Seconds, by function. A batch ends each second, and a round comes every 3 to 7 ms.
  std::map<std::string, double> Simulate(std::vector<Life> lives, int seconds) {
    for (Life& life : lives) life.born_ns += kStartNs;
    int64_t now_ns = kStartNs;
    TaskSampler sampler(std::make_unique<SimulatedReader>(lives, now_ns),
                        TaskLog(1, std::nullopt, kSimulatedLimits.slice_ns), kSimulatedLimits,
                        now_ns);
    std::map<std::string, double> times;
    std::minstd_rand random(1);
    for (int second = 1; second <= seconds; ++second) {
      while (now_ns < kStartNs + second * kSecond) {
        now_ns += std::uniform_int_distribution(3 * kMillisecond, 7 * kMillisecond)(random);
        sampler.List(tools_, now_ns);
        sampler.ReadActive(tools_, now_ns);
        sampler.ReadActiveCrowd(tools_, now_ns);
        sampler.ReadQuiet(tools_, now_ns);
      }
      const RawTasks taken = sampler.Take(now_ns, second == seconds);
      const Tables& tables = taken.builder.tables();
      most_rows_ = std::max(most_rows_, tables.threads.size());
      for (const Sample& sample : taken.samples) {
        const Frame& frame = tables[tables[tables[sample.site].stack].frame];
        times[tables[frame.function]] += static_cast<double>(sample.weight_ns) / kSecond;
      }
    }
    return times;
  }

  std::unique_ptr<ObjectStore> objects_ =
      *ObjectStore::Create({.helper_program = test::Program("perfd-object")});
  ProcessMemory memory_{getpid()};
  Descriptors descriptors_{nullptr, 0};
  Unwinder unwinder_{*objects_};
  TaskTools tools_{memory_, descriptors_, unwinder_};
  size_t most_rows_ = 0;
};

const Life kIdleLife{{{"idle", kDay}}};

TEST_F(TaskSamplerTest, RareTasksAreFollowedBesideAHugeCrowd) {
  std::vector<Life> lives(50'000, kIdleLife);
  lives.push_back({{{"long", 1500 * kMillisecond}, {"longer", 2500 * kMillisecond}}});
  lives.push_back({{{"short", kMillisecond}, {"other", 3 * kMillisecond}}});
  auto times = Simulate(lives, 4);
  EXPECT_NEAR(times["idle"], 200'000, 2000);
  EXPECT_NEAR(times["long"], 1.5, 0.02);
  EXPECT_NEAR(times["longer"], 2.5, 0.02);
  EXPECT_NEAR(times["short"], 1, 0.15);
  EXPECT_LT(most_rows_, 4500);
}

TEST_F(TaskSamplerTest, TasksThatLiveLessThanARoundAreWeighedWithoutBias) {
  std::vector<Life> lives;
  for (int64_t i = 0; i < 300; ++i) {
    lives.push_back({{{"parse", kMillisecond}, {"query", 2 * kMillisecond}, {"", 4 * kMillisecond}},
                     i * 23 * kMicrosecond,
                     true});
  }
  auto times = Simulate(lives, 3);
  EXPECT_NEAR(times["parse"] / (300 * 3 / 7.0), 1, 0.04);
  EXPECT_NEAR(times["query"] / (300 * 3 * 2 / 7.0), 1, 0.04);
}

TEST_F(TaskSamplerTest, ACrowdThatMovesInStepHasItsShares) {
  const std::vector<Life> lives(20'000,
                                {{{"first", 300 * kMillisecond}, {"second", 100 * kMillisecond}}});
  auto times = Simulate(lives, 4);
  EXPECT_NEAR(times["first"] + times["second"], 80'000, 1600);
  EXPECT_NEAR(times["first"] / (times["first"] + times["second"]), 0.75, 0.03);
}

TEST_F(TaskSamplerTest, ATaskCountsFromItsBirth) {
  std::vector<Life> lives(1000, kIdleLife);
  for (size_t i = 0; i < lives.size(); ++i)
    lives[i].born_ns = static_cast<int64_t>(i) * 2 * kMillisecond;
  EXPECT_NEAR(Simulate(lives, 2)["idle"], 1000, 20);
}

}  // namespace
}  // namespace perfd
