#include "cli/fleet_views/listings.h"

#include <algorithm>

#include <fmt/ranges.h>

#include "base/text.h"
#include "cli/fleet/columns.h"
#include "cli/fleet/outliers.h"
#include "cli/text/columns.h"
#include "cli/text/json.h"

namespace perfd {

std::string HostsText(const std::vector<HostReport>& reports, int64_t now_ns) {
  if (reports.empty()) return "No such host has reported.\n";
  size_t service_columns = Columns("service");
  size_t host_columns = Columns("host");
  for (const HostReport& report : reports) {
    service_columns = std::max(service_columns, Columns(Printable(report.service)));
    host_columns = std::max(host_columns, Columns(Printable(report.host)));
  }
  std::string out;
  const auto add = [&](std::string_view service, std::string_view host, std::string_view time,
                       std::string_view age, std::string_view labels) {
    out += fmt::format("{:{}}  {:{}}  {:16}  {:>12}  {}", Printable(service), service_columns,
                       Printable(host), host_columns, time, age, Printable(labels));
    out.erase(out.find_last_not_of(' ') + 1) += '\n';
  };
  add("service", "host", "last report", "", "labels");
  for (const HostReport& report : reports) {
    const std::string time = FormatTime(report.time_ns);
    const int64_t age_ns = now_ns - report.time_ns - kFleetIntervalNs;
    add(report.service, report.host, time.substr(0, time.rfind(':')),
        age_ns < kMinute ? "just now" : FormatDuration(age_ns) + " ago",
        fmt::format("{}", fmt::join(report.labels, " ")));
  }
  return out;
}

std::string HostsJson(const std::vector<HostReport>& reports) {
  std::vector<std::string> rows;
  for (const HostReport& report : reports) {
    JsonObject labels;
    for (const std::string_view label : report.labels) {
      const size_t equals = label.find('=');
      labels.Text(label.substr(0, equals), label.substr(equals + 1));
    }
    rows.push_back(JsonObject()
                       .Text("service", report.service)
                       .Text("host", report.host)
                       .Integer("last_report_ns", report.time_ns)
                       .Raw("labels", labels.str())
                       .str());
  }
  return ValidUtf8(JsonObject().Raw("hosts", JsonArray(rows, ",\n")).str()) + "\n";
}

std::string OutliersText(const std::map<std::string, Peers>& services) {
  std::string out;
  size_t compared = 0;
  for (const auto& [service, peers] : services) {
    if (peers.size() >= kFewestPeers) ++compared;
    for (const Outlier& outlier : FindOutliers(peers)) {
      out += fmt::format(
          "{} on {}: {:.0f}% of its time is spent differently ({:.0f}% is usual among {} hosts)\n"
          "  {:.0f}% against {:.0f}%  {}\n",
          Printable(service), Printable(outlier.host), 100 * outlier.distance,
          100 * outlier.usual_distance, peers.size(), 100 * outlier.share,
          100 * outlier.usual_share, Printable(outlier.activity));
    }
  }
  return fmt::format("{}\n{} of {} services have the {} hosts that a comparison needs.\n",
                     out.empty() ? "No host departs from its peers." : out, compared,
                     services.size(), kFewestPeers);
}

std::string OutliersJson(const std::map<std::string, Peers>& services) {
  std::vector<std::string> rows;
  for (const auto& [service, peers] : services) {
    for (const Outlier& outlier : FindOutliers(peers)) {
      rows.push_back(JsonObject()
                         .Text("service", service)
                         .Text("host", outlier.host)
                         .Integer("hosts", std::ssize(peers))
                         .Number("distance", outlier.distance)
                         .Number("usual_distance", outlier.usual_distance)
                         .Text("activity", outlier.activity)
                         .Number("share", outlier.share)
                         .Number("usual_share", outlier.usual_share)
                         .str());
    }
  }
  return ValidUtf8(JsonObject().Raw("outliers", JsonArray(rows, ",\n")).str()) + "\n";
}

}  // namespace perfd
