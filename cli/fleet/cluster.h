// A cluster of <remote_servers>, as its servers describe it.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "cli/fleet/clickhouse.h"

namespace perfd {

struct ClusterShape {
  std::map<uint32_t, size_t> replicas_by_shard;  // empty for an unknown cluster
  std::vector<uint32_t> own_shards;              // those in which the server finds itself

  size_t Servers() const;
  bool HasReplicas() const { return Servers() > replicas_by_shard.size(); }
};
absl::StatusOr<ClusterShape> ReadClusterShape(ClickHouse& server, const std::string& cluster);

// A server that `fleet init` sets up.
struct Member {
  ClickHouse& server;
  uint32_t shard = 0;   // members with one number hold the same rows
  size_t replicas = 1;  // of that shard, this one included
};

// With `replicated`, each server says which shard it is of. Without, each is a shard.
absl::StatusOr<std::vector<Member>> PlaceServers(std::vector<ClickHouse>& servers,
                                                 const std::string& cluster, bool replicated);

}  // namespace perfd
