#include "cli/fleet/cluster.h"

#include <algorithm>

#include <fmt/format.h>

#include "cli/fleet/sql.h"

namespace perfd {
namespace {

absl::StatusOr<Member> PlaceReplica(ClickHouse& server, const std::string& cluster) {
  PERFD_ASSIGN(const ClusterShape shape, ReadClusterShape(server, cluster));
  if (shape.own_shards.size() != 1) {
    return absl::FailedPreconditionError(fmt::format(
        "{} finds itself in {} shards of the cluster '{}'; under <remote_servers>, list it once, "
        "by an address of its own and with no <default_database>",
        server.url(), shape.own_shards.size(), cluster));
  }
  return Member{server, shape.own_shards[0], shape.replicas_by_shard.at(shape.own_shards[0])};
}

}  // namespace

size_t ClusterShape::Servers() const {
  size_t servers = 0;
  for (const auto& [shard, replicas] : replicas_by_shard) servers += replicas;
  return servers;
}

absl::StatusOr<ClusterShape> ReadClusterShape(ClickHouse& server, const std::string& cluster) {
  ClusterShape shape;
  PERFD_TRY(server.Select(
      fmt::format("SELECT toUInt32(shard_num), toUInt64(count()), toUInt8(max(is_local)) FROM "
                  "system.clusters WHERE cluster = {} GROUP BY shard_num",
                  SqlText(cluster)),
      [&](RowReader& row) {
        uint32_t shard = 0;
        uint64_t replicas = 0;
        uint8_t is_own = 0;
        row.Get(shard, replicas, is_own);
        shape.replicas_by_shard[shard] = replicas;
        if (is_own != 0) shape.own_shards.push_back(shard);
      }));
  return shape;
}

absl::StatusOr<std::vector<Member>> PlaceServers(std::vector<ClickHouse>& servers,
                                                 const std::string& cluster, bool replicated) {
  std::vector<Member> members;
  for (ClickHouse& server : servers) {
    if (replicated) {
      PERFD_ASSIGN(const Member member, PlaceReplica(server, cluster));
      members.push_back(member);
    } else {
      members.push_back({server, static_cast<uint32_t>(members.size())});
    }
  }
  for (const Member& member : members) {
    const size_t given = std::ranges::count(members, member.shard, &Member::shard);
    if (given == member.replicas) continue;
    return absl::FailedPreconditionError(
        fmt::format("shard {} of the cluster '{}' has {} servers, and {} of the URLs; give the URL "
                    "of each server once",
                    member.shard, cluster, member.replicas, given));
  }
  return members;
}

}  // namespace perfd
