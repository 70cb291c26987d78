#include "daemon/batch/pod_labels.h"

#include <algorithm>

namespace perfd {
namespace {

constexpr char kKubeletLogs[] = "/var/log";

}  // namespace

void RefreshPodNames(PodNames& names, const Tables& tables, Background& background) {
  const auto is_unknown = [&](const Process& it) { return names.Lacks(tables[it.cgroup]); };
  if (std::ranges::none_of(tables.processes, is_unknown)) return;
  std::optional<PodNames> read =
      background.Await({"pods", kKubeletLogs}, Lane::kOpening,
                       [](ObjectStore&) { return PodNames::Read(kKubeletLogs); });
  if (read) names = *std::move(read);
}

Process PodLabeller::ImportedProcess(Process row) {
  std::map<std::string, std::string> labels = names_.LabelsOf(from()[row.cgroup], from()[row.host]);
  for (const auto& [key, value] : std::exchange(row.labels, {})) {
    labels[from()[key]] = from()[value];
  }
  row = TableImporter::ImportedProcess(row);
  for (const auto& [key, value] : labels) row.labels.emplace_back(to().Add(key), to().Add(value));
  return row;
}

}  // namespace perfd
