// The daemon's status, for people, scripts and Prometheus.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace perfd {
namespace pb {
class CaptureStatus;
class DaemonStatus;
class Shipper;
}  // namespace pb

std::string StatusText(const pb::DaemonStatus& status);
std::string StatusJson(const pb::DaemonStatus& status);
std::string StatusPrometheus(const pb::DaemonStatus& status);

// The rate that the budget allows now; before the first batch, the rate asked for.
double CurrentFrequencyHz(const pb::CaptureStatus& capture);
std::string_view SheddingName(uint32_t shedding);
// How much history the shipper has yet to send.
int64_t ShipperLagNs(const pb::DaemonStatus& status, const pb::Shipper& shipper);

}  // namespace perfd
