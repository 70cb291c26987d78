#include "daemon/object/object_store.h"

#include <elf.h>
#include <sys/auxv.h>
#include <sys/resource.h>

#include <algorithm>
#include <map>
#include <set>

#include <fmt/format.h>

#include "base/file.h"
#include "base/units.h"
#include "daemon/object/indexer.h"
#include "daemon/object/object_file.h"
#include "daemon/object/spawner.h"
#include "object/client/advice.h"
#include "object/client/debug_files.h"
#include "object/client/naming.h"

namespace perfd {
namespace {

constexpr uint32_t kRulesCpuLimitS = 2;
constexpr uint32_t kNamesCpuLimitS = 30;
constexpr int64_t kMaxRuleBytes = 8 << 20;
constexpr int64_t kMaxNameBytes = 3 << 20;
// Files that nobody holds stay for the next run of the same program, but an open descriptor also
// keeps a deleted file's space and a mount busy.
constexpr size_t kMaxUnheldFiles = 128;
constexpr int64_t kUnheldLifetimeNs = kMinute;
constexpr uint64_t kLargestTwinBytes = 256 << 20;

// The helper needs a file, and the vDSO is only memory. Its section headers come last.
UniqueFd CopyOfVdso() {
  const auto* header = reinterpret_cast<const Elf64_Ehdr*>(getauxval(AT_SYSINFO_EHDR));
  UniqueFd copy(memfd_create("vdso", MFD_CLOEXEC));
  if (header == nullptr || !copy) return {};
  const std::string_view image(reinterpret_cast<const char*>(header),
                               header->e_shoff + size_t{header->e_shnum} * header->e_shentsize);
  return WriteAll(copy.get(), image).ok() ? std::move(copy) : UniqueFd();
}

std::string AdviceForLargeDwarf(const absl::Status& indexing) {
  return fmt::format("no lines {}; `record --since` and then `symbolize` finds them",
                     indexing.ok() ? "until its large debug information has been indexed"
                                   : fmt::format("in history, since {}", Message(indexing)));
}

}  // namespace

struct ObjectStore::Impl {
  explicit Impl(Options given)
      : options(std::move(given)),
        rules(options.helper_program, kRulesCpuLimitS, std::bind_front(&Spawner::Spawn, &spawner)),
        names(options.helper_program, kNamesCpuLimitS, std::bind_front(&Spawner::Spawn, &spawner)) {
    if (options.index_dir.empty()) return;
    const auto make_builder = [this] {
      return std::make_unique<HelperProcess>(options.helper_program, kNamesCpuLimitS,
                                             std::bind_front(&Spawner::Spawn, &spawner));
    };
    const auto prepare = [this](HelperProcess& helper, ObjectFile& file) {
      return file.ForHelper(helper, options.debug_dirs);
    };
    indexer.emplace(options.index_dir, options.max_index_bytes, names, make_builder, prepare);
  }

  // One descriptor for each root directory, and none for our own.
  std::shared_ptr<UniqueFd> ShareRoot(int root) {
    struct statx theirs {};
    struct statx ours {};
    if (root < 0 || statx(root, "", AT_EMPTY_PATH, STATX_INO | STATX_MNT_ID, &theirs) != 0 ||
        statx(AT_FDCWD, "/", 0, STATX_INO | STATX_MNT_ID, &ours) != 0 ||
        (theirs.stx_mnt_id == ours.stx_mnt_id && theirs.stx_ino == ours.stx_ino)) {
      return nullptr;
    }
    const std::lock_guard lock(mutex);
    std::weak_ptr<UniqueFd>& known = roots[{theirs.stx_mnt_id, theirs.stx_ino}];
    std::shared_ptr<UniqueFd> shared = known.lock();
    if (!shared) known = shared = std::make_shared<UniqueFd>(fcntl(root, F_DUPFD_CLOEXEC, 0));
    return shared;
  }

  void RunInBackground(Subject subject, std::function<void()> work) {
    const auto job = std::make_shared<Job>();
    job->subject = std::move(subject);
    job->requester = closer;
    job->work = std::move(work);
    workers.Submit(job);
  }

  // Closing a file can wait for its file system, as FUSE's flush does.
  void CloseInBackground(std::shared_ptr<ObjectFile> file) {
    Subject subject = file->subject();
    RunInBackground(std::move(subject), [held = std::move(file)] {});
  }

  void ReleaseUnheldFiles() {
    const int64_t now_ns = MonotonicNs();
    std::ranges::stable_sort(files, std::greater(),
                             [](const Entry& entry) { return entry.used_ns; });
    size_t unheld = 0;
    for (Entry& entry : files) {
      if (entry.file.use_count() == 1 &&
          (++unheld > kMaxUnheldFiles || now_ns - entry.used_ns > kUnheldLifetimeNs)) {
        std::erase_if(index, [&](const auto& item) { return item.second == entry.file.get(); });
        CloseInBackground(std::move(entry.file));
      }
    }
    std::erase_if(files, [](const Entry& entry) { return entry.file == nullptr; });
    const auto expired = [](const auto& entry) { return entry.second.expired(); };
    std::erase_if(roots, expired);
    std::erase_if(caches, expired);
  }

  struct Entry {
    std::shared_ptr<ObjectFile> file;
    int64_t used_ns = 0;  // a copy that holds still for sorting
  };

  const Options options;
  Spawner spawner;
  HelperPool rules;  // apart, since these need far less time and memory than DWARF does
  HelperPool names;
  std::optional<Indexer> indexer;
  Workers workers;
  const std::shared_ptr<Requester> closer = std::make_shared<Requester>();
  std::once_flag vdso_once;
  std::shared_ptr<ObjectFile> vdso;

  mutable std::mutex mutex;
  std::vector<Entry> files;
  std::map<FileIdentity, ObjectFile*> index;  // of `files`
  // By the file's owner, its size, whether the digest is of all of it, and the digest. With the
  // owner, one user's file never answers for another's.
  std::map<std::tuple<uint32_t, uint64_t, bool, uint64_t>, std::weak_ptr<AnswerCache>> caches;
  std::map<std::pair<uint64_t, uint64_t>, std::weak_ptr<UniqueFd>> roots;  // by mount and inode
};

ObjectStore::ObjectStore(std::shared_ptr<Impl> impl)
    : impl_(std::move(impl)), stops_workers_(true) {}

ObjectStore::~ObjectStore() {
  if (stops_workers_) impl_->workers.Stop();
}

std::shared_ptr<ObjectStore> ObjectStore::Share() const {
  return std::shared_ptr<ObjectStore>(new ObjectStore(*this));
}

Workers& ObjectStore::workers() const { return impl_->workers; }

absl::StatusOr<std::unique_ptr<ObjectStore>> ObjectStore::Create(Options options) {
  if (options.helper_program.empty()) {
    PERFD_ASSIGN(options.helper_program, FindHelperProgram());
  }
  // Each mapped file takes a descriptor, and the usual soft limit is 1,024.
  if (rlimit limit{}; getrlimit(RLIMIT_NOFILE, &limit) == 0) {
    limit.rlim_cur = limit.rlim_max;
    setrlimit(RLIMIT_NOFILE, &limit);
  }
  return std::unique_ptr<ObjectStore>(new ObjectStore(std::make_shared<Impl>(std::move(options))));
}

std::shared_ptr<ObjectFile> ObjectStore::Find(const FileIdentity& identity) {
  std::shared_ptr<ObjectFile> file;
  {
    const std::lock_guard lock(impl_->mutex);
    const auto known = impl_->index.find(identity);
    if (known != impl_->index.end()) file = known->second->shared_from_this();
  }
  if (!file || impl_->workers.IsStalled(file->subject().key) || file->Modified()) return nullptr;
  file->used_ns_ = MonotonicNs();
  return file;
}

std::shared_ptr<ObjectFile> ObjectStore::Add(const FileIdentity& identity, UniqueFd fd,
                                             const std::string& path, int root) {
  auto file = std::make_shared<ObjectFile>(std::move(fd), path, impl_->ShareRoot(root));
  auto described =
      impl_->rules.Use([&](HelperProcess& helper) { return file->Describe(helper, false); });
  if (described.ok()) {
    file->described_ = *std::move(described);
    if (!IsBuildId(file->build_id())) file->described_.build_id.clear();
    ShareWithTwin(*file);
  } else {
    file->names_failure_ = file->Fail(file->rules_failure_, described.status());
  }
  const std::lock_guard lock(impl_->mutex);
  impl_->files.push_back({file});
  if (identity.inode != 0) impl_->index[identity] = file.get();
  return file;
}

// Containers bring many copies of one library. Only a file that looks like an earlier one is read
// whole, and that earlier one never is, since it may have stalled. So the first copy shares
// nothing.
void ObjectStore::ShareWithTwin(ObjectFile& file) {
  const auto find_or_add = [&](bool whole, uint64_t digest) {
    const std::lock_guard lock(impl_->mutex);
    std::weak_ptr<AnswerCache>& known =
        impl_->caches[{file.opened_.stx_uid, file.opened_.stx_size, whole, digest}];
    std::shared_ptr<AnswerCache> cache = known.lock();
    if (!cache) known = cache = file.answers_;
    return cache;
  };
  if (file.opened_.stx_size > kLargestTwinBytes ||
      find_or_add(false, file.described_.digest) == file.answers_) {
    return;
  }
  const auto whole =
      impl_->rules.Use([&](HelperProcess& helper) { return file.Describe(helper, true); });
  if (whole.ok()) file.answers_ = find_or_add(true, whole->digest);
}

std::shared_ptr<ObjectFile> ObjectStore::Vdso() {
  std::call_once(impl_->vdso_once, [&] {
    if (UniqueFd copy = CopyOfVdso()) impl_->vdso = Add({}, std::move(copy), "[vdso]", -1);
  });
  return impl_->vdso;
}

absl::StatusOr<HelperFile> ObjectStore::ForHelper(Lane lane, HelperProcess& helper,
                                                  ObjectFile& file) {
  PERFD_TRY(file.Failure(lane == Lane::kNames ? file.names_failure_ : file.rules_failure_));
  return file.ForHelper(helper, impl_->options.debug_dirs);
}

HelperPool& ObjectStore::helpers(Lane lane) {
  return lane == Lane::kNames ? impl_->names : impl_->rules;
}

absl::StatusOr<ObjectNames> ObjectStore::AskHelper(ObjectFile& file,
                                                   std::span<const uint64_t> offsets,
                                                   uint64_t unpack_below_bytes) {
  return impl_->names.Use([&](HelperProcess& helper) -> absl::StatusOr<ObjectNames> {
    PERFD_ASSIGN(const HelperFile subject, ForHelper(Lane::kNames, helper, file));
    return AskNames(helper, subject, offsets, unpack_below_bytes);
  });
}

absl::StatusOr<ObjectNames> ObjectStore::AskHelperOrIndex(ObjectFile& file,
                                                          std::span<const uint64_t> offsets,
                                                          Thrift thrift) {
  if (!impl_->indexer || offsets.empty()) return AskHelper(file, offsets, UINT64_MAX);
  const std::shared_ptr<NameIndex> index = impl_->indexer->Find(file);
  auto indexed =
      index ? index->Find(offsets) : std::vector<std::optional<Location>>(offsets.size());
  std::vector<uint64_t> rest;
  for (size_t i = 0; i < offsets.size(); ++i) {
    if (!indexed[i] || indexed[i]->frames.empty()) rest.push_back(offsets[i]);
  }
  // What the index has no name for, DWARF has none for either.
  const bool whole = std::ranges::all_of(indexed, &std::optional<Location>::has_value);
  const uint64_t limit_bytes =
      thrift == Thrift::kYes ? impl_->options.large_dwarf_bytes : UINT64_MAX;
  ObjectNames names;
  if (!rest.empty()) {
    PERFD_ASSIGN(names, AskHelper(file, rest, whole ? 0 : limit_bytes));
  }
  if (whole) {
    names = {.naming = Naming::kLines, .locations = std::move(names.locations)};
  } else if (thrift == Thrift::kYes) {
    const absl::Status indexing = impl_->indexer->Note(file, rest, names.dwarf);
    if (names.dwarf == DwarfUse::kTooLarge) names.advice = AdviceForLargeDwarf(indexing);
  }
  auto asked = std::exchange(names.locations, {});
  for (size_t next = 0; std::optional<Location> & known : indexed) {
    names.locations.push_back(std::move(known && !known->frames.empty() ? *known : asked[next++]));
  }
  return names;
}

std::optional<std::string> ObjectStore::AwaitingIndex() const {
  return impl_->indexer ? impl_->indexer->next() : std::nullopt;
}

void ObjectStore::Index(int64_t cpu_ns) {
  if (impl_->indexer) impl_->indexer->Work(cpu_ns);
}

ObjectNames ObjectStore::Name(ObjectFile& file, std::span<const uint64_t> offsets, Thrift thrift) {
  ObjectNames names{.build_id = file.build_id(), .naming = Naming::kLines};
  std::vector<uint64_t> missing;
  if (file.answers_->FindNames(offsets, names, missing)) return names;

  absl::StatusOr<ObjectNames> found = AskHelperOrIndex(file, missing, thrift);
  if (!found.ok()) {
    names.naming = Naming::kNothing;
    names.advice = Message(file.Fail(file.names_failure_, found.status()));
    return names;
  }
  file.answers_->KeepNames(missing, *found);
  for (size_t i = 0, next = 0; next < missing.size(); ++i) {
    if (offsets[i] == missing[next]) names.locations[i] = std::move(found->locations[next++]);
  }
  names.naming = found->naming;
  names.advice = found->advice.empty() ? AdviceFor(found->naming, file.path()) : found->advice;
  return names;
}

std::optional<absl::StatusOr<FoundRule>> ObjectStore::KnownRuleAt(ObjectFile& file,
                                                                  uint64_t offset) {
  if (std::optional<FoundRule> cached = file.answers_->FindRule(offset)) return *std::move(cached);
  if (absl::Status failure = file.Failure(file.rules_failure_); !failure.ok()) return failure;
  return std::nullopt;
}

absl::StatusOr<FoundRule> ObjectStore::RuleAt(ObjectFile& file, uint64_t offset, bool in_caller) {
  if (auto known = KnownRuleAt(file, offset)) return *std::move(known);
  auto found = impl_->rules.Use([&](HelperProcess& helper) -> absl::StatusOr<FoundRule> {
    PERFD_ASSIGN(const HelperFile subject, ForHelper(Lane::kRules, helper, file));
    return file.answers_->FetchRule(helper, subject, offset, in_caller);
  });
  if (!found.ok()) return file.Fail(file.rules_failure_, found.status());
  return found;
}

absl::StatusOr<SymbolsRequest::Reply> ObjectStore::FindSymbols(ObjectFile& file,
                                                               const SymbolsRequest& request) {
  return AskBriefly(file, request);
}

void ObjectStore::Trim() {
  impl_->rules.Trim();
  impl_->names.Trim();
  // Continuous capture may have been turned off, and then nothing else calls Index.
  if (impl_->indexer && impl_->indexer->has_abandoned() && !workers().IsStalled(kIndexSubjectKey)) {
    impl_->RunInBackground({kIndexSubjectKey, AwaitingIndex().value_or("")},
                           [store = Share()] { store->Index(0); });
  }
  const std::lock_guard lock(impl_->mutex);
  for (Impl::Entry& entry : impl_->files) entry.used_ns = entry.file->used_ns_;
  impl_->ReleaseUnheldFiles();
  int64_t rule_bytes = 0;
  int64_t name_bytes = 0;
  std::set<const void*> counted;
  for (const Impl::Entry& entry : impl_->files) {  // the most recently used first
    if (!counted.insert(entry.file->answers_.get()).second) continue;
    const AnswerCache::Size cached = entry.file->answers_->size();
    if ((rule_bytes += cached.rule_bytes) > kMaxRuleBytes) entry.file->answers_->DropRules();
    if ((name_bytes += cached.name_bytes) > kMaxNameBytes) entry.file->answers_->DropNames();
  }
}

ObjectStore::Stats ObjectStore::stats() const {
  Stats stats;
  for (const HelperProcess::Usage& usage :
       {impl_->rules.usage(), impl_->names.usage(),
        impl_->indexer ? impl_->indexer->usage() : HelperProcess::Usage{}}) {
    stats.helper_cpu_ns += usage.cpu_ns;
    stats.helper_rss_bytes += usage.rss_bytes;
    stats.helper_failures += usage.failures;
  }
  const std::lock_guard lock(impl_->mutex);
  stats.files = std::ssize(impl_->files);
  std::set<const void*> counted;
  for (const Impl::Entry& entry : impl_->files) {
    if (!counted.insert(entry.file->answers_.get()).second) continue;
    const AnswerCache::Size cached = entry.file->answers_->size();
    stats.cached_rules += cached.rules;
    stats.cached_names += cached.names;
  }
  return stats;
}

}  // namespace perfd
