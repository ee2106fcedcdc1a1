// A PgBouncer of a test's own, on loopback and in transaction mode.
#pragma once

#include "postgres_server.hpp"

class pgbouncer {
 public:
  /// With a pool of one, every client gets the same session.
  explicit pgbouncer(const postgres_server& server, int pool_size = 20) : pool_size_(pool_size) {
    std::ofstream(folder_.path + "/users") << "\"tester\" \"right\"\n";
    configure(server);
    start();
  }

  void start() {
    const char* const debians = "/usr/sbin/pgbouncer";  // Which is not on every user's path.
    process_.emplace(unprivileged(
        folder_, {std::filesystem::exists(debians) ? debians : "pgbouncer", "-q", "settings"}));
    wait_for_postgres(url());
  }

  void kill() { process_->kill(); }

  /// Its clients stay connected.
  void point_at(const postgres_server& server) const {
    configure(server);
    ask_postgres(url() + "?dbname=pgbouncer", "RELOAD");
  }

  std::string url() const { return postgres_server::url_of({port}, login); }

  static constexpr const char* login = "tester:right";
  const unsigned short port = free_port();

 private:
  void configure(const postgres_server& server) const {
    std::ofstream(folder_.path + "/settings")
        << "[databases]\npostgres = host=127.0.0.1 port=" << server.port
        << "\n[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = " << port
        << "\nunix_socket_dir =\nauth_type = md5\nauth_file = users\nadmin_users = tester\n"
           "pool_mode = transaction\nserver_login_retry = 0.1\ndefault_pool_size = "
        << pool_size_ << '\n';
  }

  const scratch_folder folder_;
  const int pool_size_;
  std::optional<child_process> process_;
};
