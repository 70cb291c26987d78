// A service whose requests pass through the stages that are named on its command line:
//
//   faults REQUESTS SEED STAGE[:PERCENT]...
//
// Each stage is cheap, but for the given share of requests, drawn at random and for each stage
// apart, in which its fault strikes. The stage's function and what it then waits for are the
// answer. Files go in the current directory, where redis.sock is the stages' Redis.
#include <arpa/inet.h>
#include <fcntl.h>
#include <netinet/tcp.h>
#include <perfd/span.h>
#include <poll.h>
#include <semaphore.h>
#include <sqlite3.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/un.h>
#include <sys/wait.h>

#include <algorithm>
#include <atomic>
#include <functional>
#include <map>
#include <mutex>
#include <random>
#include <string>
#include <thread>
#include <vector>

#include "tests/workloads/workload.h"

constexpr int kDelayUs = 15'000;
std::mt19937_64 random_bits;

// Many stages call it, so it is never the most telling name.
DISTINCT void Crunch(int64_t steps) {
  uint64_t state = 1;
  for (int64_t i = 0; i < steps; ++i) {
    state = state * 6364136223846793005 + 1;
    asm volatile("" : "+r"(state));
  }
}

// A thread that does a chore whenever it is asked.
class Neighbour {
 public:
  explicit Neighbour(std::function<void(Neighbour&)> chore) {
    sem_init(&asked_, 0, 0);
    sem_init(&begun_, 0, 0);
    std::thread([this, chore = std::move(chore)] {
      while (sem_wait(&asked_) == 0) chore(*this);
    }).detach();
  }
  void Ask() { sem_post(&asked_); }
  void AskAndSeeBegun() {
    Ask();
    sem_wait(&begun_);
  }
  void Begun() { sem_post(&begun_); }

 private:
  sem_t asked_, begun_;
};

// Answers each byte from `in` on `out`, late if it is not 0.
void Echo(int in, int out) {
  std::thread([=] {
    for (char late = 0; read(in, &late, 1) == 1;) {
      if (late != 0) usleep(kDelayUs);
      Check(write(out, &late, 1) == 1);
    }
  }).detach();
}

int ConnectToEcho() {
  sockaddr_in address{AF_INET, 0, {htonl(INADDR_LOOPBACK)}, {}};
  auto* generic = reinterpret_cast<sockaddr*>(&address);
  socklen_t size = sizeof(address);
  const int listener = socket(AF_INET, SOCK_STREAM, 0);
  const int client = socket(AF_INET, SOCK_STREAM, 0);
  Check(bind(listener, generic, size) == 0 && listen(listener, 1) == 0 &&
        getsockname(listener, generic, &size) == 0 && connect(client, generic, size) == 0);
  const int server = accept(listener, nullptr, nullptr);
  Echo(server, server);
  return client;
}

DISTINCT void Parse(bool) { Crunch(600'000 + random_bits() % 200'000); }
DISTINCT void Compress(bool struck) { Crunch(struck ? 15'000'000 : 200'000); }

// The decoys: costly, and the same every time.
DISTINCT void Encrypt(bool) { Crunch(15'000'000); }
DISTINCT void Throttle(bool) { usleep(kDelayUs); }

DISTINCT void Deduplicate(bool struck) {
  static std::vector<uint32_t> keys(8000, 1);
  const size_t count = struck ? keys.size() : 500;
  const volatile uint32_t* key = keys.data();
  for (size_t i = 0; i < count; ++i) {
    for (size_t j = 0; j < i; ++j) {
      if (key[i] != key[j]) return;
    }
  }
}

DISTINCT void Tokenize(int64_t size) { Crunch(size); }
DISTINCT void Validate(int64_t size) { Crunch(size); }
DISTINCT void Normalize(int64_t size) { Crunch(size); }
DISTINCT void Import(bool struck) {
  const int64_t size = struck ? 6'000'000 : 100'000;
  Tokenize(size);
  Validate(size);
  Normalize(size);
}

std::atomic<bool> hogging;
DISTINCT void Render(bool struck) {
  static Neighbour* hog = [] {
    Pin(sched_getcpu());
    return new Neighbour([](Neighbour&) {
      Spin(kDelayUs * kUs);
      hogging = false;
    });
  }();
  if (!struck) return Crunch(200'000);
  hogging = true;
  hog->Ask();
  while (hogging.load()) sched_yield();
}

DISTINCT void Journal(bool struck) {
  static const int kFile = open("journal", O_WRONLY | O_CREAT, 0600);
  static const std::string kRecord(4096, 'j');
  for (int i = 0; i < (struck ? 40 : 1); ++i) {
    Check(pwrite(kFile, kRecord.data(), kRecord.size(), i * 4096L) > 0);
    if (struck) fsync(kFile);
  }
}

DISTINCT void LoadThumbnail(bool struck) {
  constexpr int kBlocks = 200;
  alignas(4096) static char block[4096];
  static const int kFile = open("thumbnails", O_RDWR | O_CREAT | O_DIRECT, 0600);
  static const bool kFilled = [] {
    for (int i = 0; i < kBlocks; ++i) Check(write(kFile, block, sizeof(block)) > 0);
    return fsync(kFile) == 0;
  }();
  for (int i = 0; kFilled && struck && i < kBlocks; ++i) {
    Check(pread(kFile, block, sizeof(block), i * 4096L) > 0);
  }
}

DISTINCT void CallBackend(bool struck) {
  static const int kSocket = ConnectToEcho();
  Check(send(kSocket, &struck, 1, 0) == 1 && recv(kSocket, &struck, 1, 0) == 1);
}

DISTINCT void AwaitReplica(bool struck) {
  static pollfd replica{ConnectToEcho(), POLLIN, 0};
  Check(send(replica.fd, &struck, 1, 0) == 1 && poll(&replica, 1, -1) == 1);
  Check(recv(replica.fd, &struck, 1, 0) == 1);
}

DISTINCT void Filter(bool struck) {
  static int to[2], from[2];
  if (to[1] == 0) {
    Check(pipe(to) == 0 && pipe(from) == 0);
    Echo(to[0], from[1]);
  }
  Check(write(to[1], &struck, 1) == 1 && read(from[0], &struck, 1) == 1);
}

std::mutex cache_mutex;
DISTINCT void UpdateCache(bool struck) {
  static auto* evictor = new Neighbour([](Neighbour& self) {
    const std::lock_guard lock(cache_mutex);
    self.Begun();
    usleep(kDelayUs);
  });
  if (struck) evictor->AskAndSeeBegun();
  const std::lock_guard lock(cache_mutex);
  Crunch(100'000);
}

DISTINCT void AppendLog(bool struck) {
  static const int kFile = open("log", O_WRONLY | O_CREAT, 0600);
  static auto* rotator = new Neighbour([](Neighbour& self) {
    const int own = open("log", O_WRONLY);
    flock(own, LOCK_EX);
    self.Begun();
    usleep(kDelayUs);
    close(own);
  });
  if (struck) rotator->AskAndSeeBegun();
  Check(flock(kFile, LOCK_EX) == 0 && flock(kFile, LOCK_UN) == 0);
}

DISTINCT void Retry(bool struck) {
  if (struck) usleep(kDelayUs);
}

// Its waits are each shorter than a sampling period.
DISTINCT void PollStatus(bool struck) {
  for (int i = 0; i < (struck ? 50 : 1); ++i) usleep(250);
}

DISTINCT void GrowBuffer(bool struck) {
  const size_t bytes = struck ? 32 << 20 : 64 << 10;
  void* buffer = mmap(nullptr, bytes, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  Check(buffer != MAP_FAILED);
  madvise(buffer, bytes, MADV_NOHUGEPAGE);
  for (size_t at = 0; at < bytes; at += 4096) static_cast<volatile char*>(buffer)[at] = 1;
  munmap(buffer, bytes);
}

DISTINCT void RunHook(bool struck) {
  if (!struck) return;
  if (fork() == 0) _exit(usleep(kDelayUs));
  wait(nullptr);
}

sqlite3* OpenDatabase(const char* path, const char* setup) {
  sqlite3* database = nullptr;
  Check(sqlite3_open(path, &database) == SQLITE_OK);
  sqlite3_busy_timeout(database, 10'000);
  Check(sqlite3_exec(database, setup, nullptr, nullptr, nullptr) == SQLITE_OK);
  return database;
}
#define SQL(database, text) Check(sqlite3_exec(database, text, nullptr, nullptr, nullptr) == 0)

DISTINCT void FindOrders(bool struck) {
  static sqlite3* orders = OpenDatabase(
      ":memory:",
      "CREATE TABLE orders(id INTEGER PRIMARY KEY, note); WITH RECURSIVE n(i) AS (SELECT 1 UNION "
      "ALL SELECT i + 1 FROM n LIMIT 200000) INSERT INTO orders SELECT i, 'note ' || i FROM n");
  SQL(orders,
      struck ? "SELECT * FROM orders WHERE note = 'x'" : "SELECT * FROM orders WHERE id = 7");
}

DISTINCT void SaveItems(bool struck) {
  static sqlite3* items = OpenDatabase("items.db", "CREATE TABLE items(n); BEGIN");
  for (int i = 0; i < 12; ++i) {
    SQL(items,
        struck ? "INSERT INTO items VALUES (1); COMMIT; BEGIN" : "INSERT INTO items VALUES (1)");
  }
}

DISTINCT void ReadStock(bool struck) {
  static sqlite3* stock = OpenDatabase("stock.db", "CREATE TABLE stock(n)");
  static auto* writer = new Neighbour([](Neighbour& self) {
    static sqlite3* own = OpenDatabase("stock.db", "");
    SQL(own, "BEGIN EXCLUSIVE");
    self.Begun();
    usleep(kDelayUs);
    SQL(own, "ROLLBACK");
  });
  if (struck) writer->AskAndSeeBegun();
  SQL(stock, "SELECT count(*) FROM stock");
}

DISTINCT void FetchSession(bool struck) {
  static const int kRedis = [] {
    const sockaddr_un address{AF_UNIX, "redis.sock"};
    const int fd = socket(AF_UNIX, SOCK_STREAM, 0);
    Check(connect(fd, reinterpret_cast<const sockaddr*>(&address), sizeof(address)) == 0);
    return fd;
  }();
  const std::string_view command = struck ? "KEYS nothing*\r\n" : "GET key:7\r\n";
  char reply[256];
  Check(write(kRedis, command.data(), command.size()) > 0 &&
        read(kRedis, reply, sizeof(reply)) > 0);
}

struct Stage {
  void (*run)(bool struck);
  uint64_t percent;
};

DISTINCT void Serve(const std::vector<Stage>& stages) {
  for (const Stage& stage : stages) stage.run(random_bits() % 100 < stage.percent);
}

int main(int argc, char** argv) {
#define STAGE(name) \
  { #name, name }
  const std::map<std::string_view, void (*)(bool)> known = {
      STAGE(Parse),       STAGE(Compress),     STAGE(Encrypt),    STAGE(Throttle),
      STAGE(Deduplicate), STAGE(Import),       STAGE(Render),     STAGE(Journal),
      STAGE(CallBackend), STAGE(AwaitReplica), STAGE(Filter),     STAGE(LoadThumbnail),
      STAGE(UpdateCache), STAGE(AppendLog),    STAGE(Retry),      STAGE(PollStatus),
      STAGE(GrowBuffer),  STAGE(RunHook),      STAGE(FindOrders), STAGE(SaveItems),
      STAGE(ReadStock),   STAGE(FetchSession)};
  Check(argc > 3);
  std::vector<Stage> stages;
  for (int i = 3; i < argc; ++i) {
    const std::string_view word = argv[i];
    const size_t colon = word.find(':');
    stages.push_back({known.at(word.substr(0, colon)),
                      colon == word.npos ? 0 : strtoull(&word[colon + 1], nullptr, 10)});
  }
  // So that the machine's other work plants no fault of its own.
  const sched_param priority{1};
  Print("shielded", sched_setscheduler(0, SCHED_FIFO, &priority) == 0);
  const uint64_t seed = strtoull(argv[2], nullptr, 10);
  random_bits.seed(seed == 0 ? std::random_device()() : seed);
  for (const Stage& stage : stages) stage.run(false);
  for (int64_t request = 0, count = atoll(argv[1]); request < count; ++request) {
    PERFD_SPAN_BEGIN("request", request);
    Serve(stages);
    PERFD_SPAN_END("request", request);
    usleep(500);
  }
}
