// Files of code, and what the unprivileged helper finds in them. One store serves every capture.
// Both classes are thread-safe. A method that takes a file waits for it, however long that is: a
// capture calls those through its Background.
#pragma once

#include <compare>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/owner.h"
#include "base/status.h"
#include "daemon/object/helper_pool.h"
#include "daemon/object/workers.h"

namespace perfd {

// Which file a mapping is of, as the kernel reports it. A build id would not do: some build systems
// give every program the same one, and tools that edit a program keep it.
struct FileIdentity {
  uint64_t device = 0;
  uint64_t inode = 0;
  // The inode's, since a deleted file's number is used again; 0 if unknown.
  uint64_t generation = 0;
  auto operator<=>(const FileIdentity&) const =
      default;  // NOLINT(modernize-use-nullptr): no pointer
};

// One file's contents. It stays readable after it is deleted, for as long as someone holds it.
class ObjectFile;

// The rule for one address.
struct FoundRule {
  UnwindRule rule;
  std::shared_ptr<const GeneralRule> general;  // if `rule` is kGeneral
};

// With thrift, compressed DWARF that is large is not read for a request. It is read once, by Index,
// and until then its program has only symbols' names. So is any other that is opened a second time,
// though that has all its names meanwhile.
enum class Thrift { kNo, kYes };

// Of the jobs that call ObjectStore::Index.
inline constexpr char kIndexSubjectKey[] = "index";

class ObjectStore {
 public:
  struct Options {
    std::vector<std::string> debug_dirs;  // besides /usr/lib/debug
    std::string helper_program;           // perfd-object, if not where this program expects it
    std::string index_dir;                // empty for no indexes of names
    int64_t max_index_bytes = 256 << 20;
    uint64_t large_dwarf_bytes = 64 << 20;  // unpacked: see Thrift
  };
  struct Stats {
    int64_t files = 0;
    int64_t cached_rules = 0;
    int64_t cached_names = 0;
    int64_t helper_cpu_ns = 0;  // all helpers, living and dead
    int64_t helper_rss_bytes = 0;
    int64_t helper_failures = 0;
  };

  static absl::StatusOr<std::unique_ptr<ObjectStore>> Create(Options options);
  virtual ~ObjectStore();
  ObjectStore& operator=(const ObjectStore&) = delete;

  // The same store, for a job that may outlive this object.
  std::shared_ptr<ObjectStore> Share() const;
  Workers& workers() const;

  // The file if it is known already, has not changed and has not stalled, or null.
  std::shared_ptr<ObjectFile> Find(const FileIdentity& identity);

  // Adopts a readable regular file. `path` is the file's name to the process, and `root` that
  // process's root directory (or -1), under which debug files are looked for as well as under ours.
  std::shared_ptr<ObjectFile> Add(const FileIdentity& identity, UniqueFd fd,
                                  const std::string& path, int root);

  // This kernel's 64-bit vDSO, which every process shares.
  std::shared_ptr<ObjectFile> Vdso();

  // Names file offsets, in order. May take seconds on a large file, without delaying unwinding.
  // Failure costs this file's names, and says why in `advice`.
  ObjectNames Name(ObjectFile& file, std::span<const uint64_t> offsets,
                   Thrift thrift = Thrift::kNo);

  // The path of the next file, if any.
  std::optional<std::string> AwaitingIndex() const;
  // Goes on with it, for about so much CPU time.
  void Index(int64_t cpu_ns);

  // The rule at an instruction or, in a caller, at the last byte of its call. Never waits for
  // `Name`. The kind is kNone where neither the tables nor the instructions give one.
  virtual absl::StatusOr<FoundRule> RuleAt(ObjectFile& file, uint64_t offset, bool in_caller);

  // A request that needs no debug information. It never waits for `Name` either.
  template <class Request>
  absl::StatusOr<typename Request::Reply> AskBriefly(ObjectFile& file, const Request& request) {
    return AskIn(Lane::kRules, file, request);
  }
  absl::StatusOr<SymbolsRequest::Reply> FindSymbols(ObjectFile& file,
                                                    const SymbolsRequest& request);

  // Any other request of object/protocol. The reply is untrusted.
  template <class Request>
  absl::StatusOr<typename Request::Reply> Ask(ObjectFile& file, const Request& request) {
    return AskIn(Lane::kNames, file, request);
  }

  // Lets go of files and cached answers that nobody has used lately. Call it every few seconds.
  void Trim();

  Stats stats() const;

 protected:
  // Another view of the same store.
  ObjectStore(const ObjectStore& other) : impl_(other.impl_) {}
  // What RuleAt would give, if that takes no helper.
  static std::optional<absl::StatusOr<FoundRule>> KnownRuleAt(ObjectFile& file, uint64_t offset);

 private:
  struct Impl;
  explicit ObjectStore(std::shared_ptr<Impl> impl);

  template <class Request>
  absl::StatusOr<typename Request::Reply> AskIn(Lane lane, ObjectFile& file,
                                                const Request& request) {
    using Answer = absl::StatusOr<typename Request::Reply>;
    return helpers(lane).Use([&](HelperProcess& helper) -> Answer {
      PERFD_ASSIGN(const HelperFile subject, ForHelper(lane, helper, file));
      return helper.Ask(subject, request);
    });
  }
  HelperPool& helpers(Lane lane);
  absl::StatusOr<ObjectNames> AskHelper(ObjectFile& file, std::span<const uint64_t> offsets,
                                        uint64_t unpack_below_bytes);
  absl::StatusOr<ObjectNames> AskHelperOrIndex(ObjectFile& file, std::span<const uint64_t> offsets,
                                               Thrift thrift);
  void ShareWithTwin(ObjectFile& file);
  absl::StatusOr<HelperFile> ForHelper(Lane lane, HelperProcess& helper, ObjectFile& file);

  std::shared_ptr<Impl> impl_;
  bool stops_workers_ = false;  // true of the one that Create gave
};

}  // namespace perfd
