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

void FindVariables(const RawBatch& raw, Background& background,
                   std::map<SiteId, NamedLock>& named) {
  std::map<std::shared_ptr<ObjectFile>, std::map<uint64_t, std::vector<SiteId>>> by_file;
  for (const auto& [site, lock] : raw.locks) {
    if (lock.code.file != nullptr) by_file[lock.code.file][lock.offset].push_back(site);
  }
  for (const auto& [file, sites] : by_file) {
    VariablesRequest request;
    for (const auto& entry : sites) request.offsets.push_back(entry.first);
    request.offsets.resize(std::min(sites.size(), kMostLocksPerFile));
    const auto ask = [file = file, request](ObjectStore& objects) {
      return objects.Ask(*file, request).value_or(VariablesRequest::Reply{});
    };
    const auto reply = background.Await(file->subject(), Lane::kNames, ask);
    if (!reply || reply->names.size() != request.offsets.size()) continue;
    for (size_t i = 0; i < reply->names.size(); ++i) {
      for (const SiteId site : sites.at(request.offsets[i])) named[site].variable = reply->names[i];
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

}  // namespace perfd
