#include "daemon/collect/identities.h"

#include <cstring>

namespace perfd {
namespace {

std::string_view TaskName(const char (&name)[16]) { return {name, strnlen(name, sizeof(name))}; }

}  // namespace

ThreadId Identities::ThreadOf(const perfd_header& header, const Image& image) {
  TableBuilder& builder = raw_.builder;
  std::string_view name = TaskName(header.thread_name);
  const auto full = full_names_.find(header.serial);
  if (full != full_names_.end() && full->second.of_kernel == name) {
    name = full->second.name;
    full->second.used = true;
  }
  return builder.Add(
      Thread{ProcessOf(header, image), static_cast<int32_t>(header.tid), builder.Add(name)});
}

void Identities::NameThread(const perfd_header& header, std::string_view name) {
  FullName& full = full_names_[header.serial];
  full.of_kernel = TaskName(header.thread_name);
  full.name = name;
}

ProcessId Identities::ProcessOf(const perfd_header& header, const Image& image) {
  TableBuilder& builder = raw_.builder;
  const StringId name = builder.Add(TaskName(header.process_name));
  const Arguments& command = *image.command;
  ProcessId& id = processes_[{header.pid, header.process_start_ns, image.from_ns, header.cgroup_id,
                              name, command.line.empty(), header.owner.uid, header.owner.gid}];
  if (id != ProcessId{}) return id;

  const auto [it, added] = cgroups_.try_emplace(header.cgroup_id);
  Cgroup& cgroup = it->second;
  if (added) cgroup.path = cgroup_tree_.PathOf(header.cgroup_id);
  cgroup.used = true;
  Process process{.host = builder.Add(host_),
                  .pid = static_cast<int32_t>(header.pid),
                  .parent_pid = static_cast<int32_t>(header.parent_pid),
                  .start_ns = static_cast<int64_t>(header.process_start_ns),
                  .name = name,
                  .executable = builder.Add(image.executable),
                  .cgroup = builder.Add(cgroup.path),
                  .unit = builder.Add(UnitOf(cgroup.path)),
                  .container = builder.Add(ContainerOf(cgroup.path))};
  if (arguments_.Cover(command.uid)) process.command = builder.Add(command.line);
  std::map<std::string, std::string> labels = labels_;
  labels.erase(kOwnerLabel);  // it grants access, so only the probes may give it
  if (header.owner.uid != 0)
    labels[kOwnerLabel] = Owner{header.owner.uid, header.owner.gid}.AsLabel();
  for (const auto& [key, value] : labels) {
    process.labels.emplace_back(builder.Add(key), builder.Add(value));
  }
  return id = builder.Add(process);
}

void Identities::Reset() {
  processes_.clear();
  const auto unused = [](auto& item) { return !std::exchange(item.second.used, false); };
  absl::erase_if(cgroups_, unused);
  absl::erase_if(full_names_, unused);
}

}  // namespace perfd
