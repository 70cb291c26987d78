#include "daemon/history/roll_up_index.h"

#include <algorithm>

#include "fold/cgroups.h"
#include "proto/control.pb.h"

namespace perfd {
namespace {

using IdColumn = google::protobuf::RepeatedField<uint32_t>;

// Ids are dense, so the steps between them take a byte each.
void StoreSteps(std::vector<int32_t> ids, IdColumn& steps) {
  std::ranges::sort(ids);
  ids.erase(std::unique(ids.begin(), ids.end()), ids.end());
  uint32_t last = 0;
  for (const uint32_t id : ids) steps.Add(id - std::exchange(last, id));
}

std::vector<int32_t> LoadSteps(const IdColumn& steps) {
  std::vector<int32_t> ids;
  ids.reserve(steps.size());
  uint32_t last = 0;
  for (const uint32_t step : steps) ids.push_back(static_cast<int32_t>(last += step));
  return ids;
}

template <class Wanted>
bool HasAnyId(const std::vector<int32_t>& ids, const Wanted& wanted) {
  return std::ranges::find_first_of(ids, wanted) != ids.end();
}

template <class List, class Test>
bool IsEmptyOrHas(const List& list, Test test) {
  return list.empty() || std::any_of(list.begin(), list.end(), test);
}

}  // namespace

absl::StatusOr<RollUpIndex> RollUpIndex::Parse(const std::string& bytes) {
  pb::RollUpIndex message;
  if (!message.ParseFromString(bytes)) return absl::DataLossError("its index does not parse");
  RollUpIndex index;
  index.size = {message.segment_rows(), message.rows(), message.has_format_1()};
  for (const pb::RollUpIndex::Program& program : message.programs()) {
    index.programs_.insert({program.name(), program.cgroup(), program.unit(), program.container()});
  }
  index.pids_ = LoadSteps(message.pid_steps());
  index.merged_ids_ = LoadSteps(message.merged_id_steps());
  return index;
}

std::string RollUpIndex::Serialize() const {
  pb::RollUpIndex message;
  message.set_segment_rows(size.segment_rows);
  message.set_rows(size.rows);
  message.set_has_format_1(size.has_format_1);
  for (const auto& [name, cgroup, unit, container] : programs_) {
    pb::RollUpIndex::Program& program = *message.add_programs();
    program.set_name(name);
    program.set_cgroup(cgroup);
    program.set_unit(unit);
    program.set_container(container);
  }
  StoreSteps(pids_, *message.mutable_pid_steps());
  if (size.rows != 0) StoreSteps(merged_ids_, *message.mutable_merged_id_steps());
  return message.SerializeAsString();
}

void RollUpIndex::AddProcess(const Tables& tables, const Process& process) {
  programs_.insert({tables[process.name], tables[process.cgroup], tables[process.unit],
                    tables[process.container]});
  pids_.push_back(process.pid);
}

void RollUpIndex::AddMergedIds(std::vector<int32_t> ids) {
  merged_ids_.insert(merged_ids_.end(), ids.begin(), ids.end());
}

void RollUpIndex::Add(const RollUpIndex& part) {
  size.segment_rows += part.size.segment_rows;
  size.has_format_1 = size.has_format_1 || part.size.has_format_1;
  programs_.insert(part.programs_.begin(), part.programs_.end());
  pids_.insert(pids_.end(), part.pids_.begin(), part.pids_.end());
  AddMergedIds(part.merged_ids_);
}

bool RollUpIndex::MayMatch(const pb::HistoryRequest& request) const {
  const pb::ProcessFilter& filter = request.processes();
  if (!filter.pids().empty() && !HasAnyId(pids_, filter.pids())) return false;
  if (filter.names().empty() && filter.cgroups().empty()) return true;
  return std::ranges::any_of(programs_, [&](const std::array<std::string, 4>& program) {
    const CgroupNames cgroup{program[1], program[2], program[3]};
    return IsEmptyOrHas(filter.names(),
                        [&](const std::string& name) { return name == program[0]; }) &&
           IsEmptyOrHas(filter.cgroups(),
                        [&](const std::string& wanted) { return InCgroup(cgroup, wanted); });
  });
}

bool RollUpIndex::MergesAnyOf(const pb::HistoryRequest& request) const {
  return HasAnyId(merged_ids_, request.tids()) || HasAnyId(merged_ids_, request.processes().pids());
}

}  // namespace perfd
