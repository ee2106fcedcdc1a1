// A Cluster, and a primary with a replica and sentinels, of real servers on loopback.
#pragma once

#include <deque>
#include <sstream>

#include "redis_server.hpp"

class redis_cluster {
 public:
  static constexpr int slots = 16'384;

  /// The shards get equal ranges of slots, in order.
  explicit redis_cluster(int shards = 3) {
    for (int shard = 0; shard < shards; ++shard) {
      redis_server::words take{"CLUSTER", "ADDSLOTS"};
      for (int slot = slots * shard / shards; slot < slots * (shard + 1) / shards; ++slot) {
        take.push_back(std::to_string(slot));
      }
      redis_server& node = nodes.emplace_back(settings());
      node(take);
      node({"CLUSTER", "SET-CONFIG-EPOCH", std::to_string(shard + 1)});
    }
    introduce();
  }

  /// One with no slots.
  redis_server& add_node() {
    nodes.emplace_back(settings());
    introduce();
    return nodes.back();
  }

  redis_server& add_replica_of(redis_server& primary) {
    redis_server& replica = add_node();
    replica({"CLUSTER", "REPLICATE", id_of(primary)});
    replica.await_sync();
    for (redis_server& each : nodes) each.await({"CLUSTER", "NODES"}, "slave " + id_of(primary));
    return replica;
  }

  std::string url() const { return nodes.front().url(); }
  int slot_of(const std::string& name) {
    return std::stoi(nodes.front()({"CLUSTER", "KEYSLOT", name}));
  }

  /// As the slots were first dealt out among three.
  std::size_t shard_of(const std::string& name) {
    const int slot = slot_of(name);
    return slot < slots / 3 ? 0 : slot < slots * 2 / 3 ? 1 : 2;
  }

  /// The move of one slot, in the steps that redis-cli takes.
  struct move {
    void begin() const {
      to({"CLUSTER", "SETSLOT", std::to_string(slot), "IMPORTING", id_of(from)});
      from({"CLUSTER", "SETSLOT", std::to_string(slot), "MIGRATING", id_of(to)});
    }

    void carry(const std::string& name) const {
      from({"MIGRATE", "127.0.0.1", std::to_string(to.port), name, "0", "20000", "REPLACE"});
    }

    void end() const {
      for (std::string names; !(names = next_names()).empty();) {
        std::istringstream lines(names);
        for (std::string name; std::getline(lines, name);) carry(name);
      }
      for (redis_server* each : {&to, &from}) {
        (*each)({"CLUSTER", "SETSLOT", std::to_string(slot), "NODE", id_of(to)});
      }
    }

    std::string next_names() const {
      return from({"CLUSTER", "GETKEYSINSLOT", std::to_string(slot), "100"});
    }

    int slot;
    redis_server& from;
    redis_server& to;
  };

  std::deque<redis_server> nodes;

 private:
  static redis_server::words settings() {
    return {"--cluster-enabled",
            "yes",
            "--cluster-node-timeout",
            "1500",
            "--cluster-require-full-coverage",
            "no",
            "--cluster-allow-replica-migration",
            "no",
            "--cluster-replica-validity-factor",
            "0"};
  }

  static std::string id_of(redis_server& node) { return node({"CLUSTER", "MYID"}); }

  void introduce() {
    for (redis_server& each : nodes) {
      for (const redis_server& other : nodes) {
        if (other.port < each.port)
          each({"CLUSTER", "MEET", "127.0.0.1", std::to_string(other.port)});
      }
    }
    for (redis_server& each : nodes) {
      for (redis_server& other : nodes) each.await({"CLUSTER", "NODES"}, id_of(other));
      each.await({"CLUSTER", "INFO"}, "cluster_slots_ok:16384");
      each.await({"CLUSTER", "INFO"}, "cluster_state:ok");
    }
  }
};

/// Only the first sentinel watches the servers, so that no failover waits for an election.
struct redis_with_sentinel {
  redis_with_sentinel() {
    replica.follow(primary);
    watch(sentinel, primary);
    sentinel({"SENTINEL", "SET", "main", "down-after-milliseconds", "1000"});
    sentinel({"SENTINEL", "SET", "main", "failover-timeout", "3000"});
    await_replica();
  }

  static void watch(redis_server& by, const redis_server& server) {
    by({"SENTINEL", "MONITOR", "main", "127.0.0.1", std::to_string(server.port), "1"});
  }

  void await_replica() {
    sentinel.await({"SENTINEL", "REPLICAS", "main"}, "master-link-status\nok");
  }

  void await_primary(const redis_server& server) {
    sentinel.await({"SENTINEL", "GET-MASTER-ADDR-BY-NAME", "main"}, std::to_string(server.port));
  }

  std::string url() const { return "redis+sentinel://" + sentinel.host() + "/main"; }

  redis_server primary;
  redis_server replica;
  redis_server sentinel{{"--sentinel"}};
};
