#include "daemon/batch/locks.h"

#include "daemon/object/object_file.h"

namespace perfd {
namespace {

constexpr size_t kMostLocksPerFile = 1024;  // in one batch, which keeps the reply to one packet

void FindOwners(const RawBatch& raw, std::map<SiteId, NamedLock>& named) {
  const Tables& tables = raw.builder.tables();
  std::map<std::pair<int32_t, int32_t>, ThreadId> threads;  // by pid and own tid
  for (const auto& [site, lock] : raw.locks) {
    if (lock.owner_tid != 0) threads[{lock.pid, lock.owner_tid}] = {};
  }
  for (const RawLedger& ledger : raw.ledgers) {
    const auto found = threads.find({tables[tables[ledger.thread].process].pid, ledger.own_tid});
    if (found != threads.end()) found->second = ledger.thread;
  }
  for (const auto& [site, lock] : raw.locks) {
    if (lock.owner_tid != 0) named[site].owner = threads[{lock.pid, lock.owner_tid}];
  }
}

// Of as many as a request may hold; or none.
std::vector<std::string> VariablesAt(const std::shared_ptr<ObjectFile>& file,
                                     std::vector<uint64_t> offsets, Background& background) {
  offsets.resize(std::min(offsets.size(), kMostLocksPerFile));
  const auto ask = [file, request = VariablesRequest{offsets}](ObjectStore& objects) {
    return objects.Ask(*file, request).value_or(VariablesRequest::Reply{});
  };
  const auto reply = background.Await(file->subject(), Lane::kNames, ask);
  if (!reply || reply->names.size() != offsets.size()) return {};
  return reply->names;
}

void FindVariables(const RawBatch& raw, Background& background,
                   std::map<SiteId, NamedLock>& named) {
  std::map<std::shared_ptr<ObjectFile>, std::map<uint64_t, std::vector<SiteId>>> by_file;
  for (const auto& [site, lock] : raw.locks) {
    if (lock.code.file != nullptr) by_file[lock.code.file][lock.offset].push_back(site);
  }
  for (const auto& [file, sites] : by_file) {
    std::vector<uint64_t> offsets;
    for (const auto& entry : sites) offsets.push_back(entry.first);
    const std::vector<std::string> names = VariablesAt(file, offsets, background);
    for (size_t i = 0; i < names.size(); ++i) {
      for (const SiteId site : sites.at(offsets[i])) named[site].variable = names[i];
    }
  }
}

}  // namespace

std::map<SiteId, NamedLock> NameLocks(const RawBatch& raw, Background& background) {
  std::map<SiteId, NamedLock> named;
  FindOwners(raw, named);
  FindVariables(raw, background, named);
  return named;
}

std::map<StringId, std::string> NameLocks(const RawTasks& tasks, Background& background) {
  if (tasks.global_locks.empty()) return {};
  std::vector<uint64_t> offsets;
  offsets.reserve(tasks.global_locks.size());
  for (const auto& [detail, offset] : tasks.global_locks) offsets.push_back(offset);
  std::map<StringId, std::string> named;
  auto lock = tasks.global_locks.begin();
  for (std::string& name : VariablesAt(tasks.code.at(kProgramModule).file, offsets, background)) {
    named[(lock++)->first] = std::move(name);
  }
  return named;
}

}  // namespace perfd
