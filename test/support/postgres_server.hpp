// A PostgreSQL of a test's own, on loopback. It runs as `nobody` if the test runs as root.
#pragma once

#include <fstream>
#include <libpq-fe.h>
#include <optional>

#include "child_process.hpp"
#include "loopback.hpp"

/// The command, run in `folder` by a user whom servers accept.
inline std::vector<std::string> unprivileged(const scratch_folder& folder,
                                             const std::vector<std::string>& command) {
  std::filesystem::permissions(folder.path, std::filesystem::perms::all);
  std::vector<std::string> words{"env", "-C", folder.path};
  if (geteuid() == 0) {
    words.insert(words.end(), {"setpriv", "--reuid=65534", "--regid=65534", "--clear-groups",
                               "--pdeathsig=KILL"});
  }
  words.insert(words.end(), command.begin(), command.end());
  return words;
}

inline void wait_for_postgres(const std::string& url) {
  for (int tries = 0; PQping(url.c_str()) != PQPING_OK; ++tries) {
    if (tries == 6000) throw std::runtime_error("nothing started at " + url);
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
}

/// Runs statements on a connection of their own, and gives the last one's first value.
inline std::string ask_postgres(const std::string& url, const std::string& statements) {
  const std::unique_ptr<PGconn, void (*)(PGconn*)> db(PQconnectdb(url.c_str()), PQfinish);
  PQsetNoticeProcessor(db.get(), [](void*, const char*) {}, nullptr);
  const std::unique_ptr<PGresult, void (*)(PGresult*)> rows(PQexec(db.get(), statements.c_str()),
                                                            PQclear);
  if (*PQerrorMessage(db.get()) != '\0') throw std::runtime_error(PQerrorMessage(db.get()));
  return PQntuples(rows.get()) != 0 ? PQgetvalue(rows.get(), 0, 0) : "";
}

class postgres_server {
 public:
  struct standby_of {
    const postgres_server& primary;
  };

  /// The user `tester` needs no password, and every other does.
  postgres_server() {
    run("initdb", {"--no-sync", "--auth=trust", "--username=tester", "--encoding=UTF8",
                   "--locale=C", "--wal-segsize=1"});
    std::ofstream(file("pg_hba.conf")) << "host all,replication tester 127.0.0.1/32 trust\n"
                                          "host all all 127.0.0.1/32 md5\n";
    std::ofstream(file("postgresql.conf"), std::ios::app)
        << "wal_keep_size = 1GB\nmax_wal_size = 1GB\nwal_retrieve_retry_interval = 50ms\n"
           "fsync = off\n";  // The machine does not crash, so what is written is kept.
    start();
  }

  explicit postgres_server(standby_of source) {
    run("pg_basebackup", {"--no-sync", "--checkpoint=fast", "--dbname=" + source.primary.url()});
    start_as(source);
  }

  ~postgres_server() { crash(); }

  void start() {
    process_.emplace(command("postgres", {"-h", "127.0.0.1", "-p", std::to_string(port), "-k", "",
                                          "-c", "log_min_messages=panic"}));
    wait_for_postgres(url());
  }

  void start_as(standby_of source) {
    std::ofstream(file("postgresql.conf"), std::ios::app)
        << "primary_conninfo = '" << source.primary.url() << "'\n";
    std::ofstream(file("standby.signal")).flush();
    start();
  }

  /// Ends it with no checkpoint, so that the next start must recover.
  void crash() {
    process_->signal(SIGQUIT);
    thaw();
    process_->wait();
  }

  /// With its backends, each of which has a process group of its own.
  void freeze() {
    process_->freeze();
    pid_t leader = 0;
    std::ifstream(file("postmaster.pid")) >> leader;
    for (const auto& each : std::filesystem::directory_iterator("/proc")) {
      pid_t id = 0;
      pid_t parent = 0;
      std::string word;
      std::ifstream(each.path() / "stat") >> id >> word >> word >> parent;
      if (id > 0 && parent == leader && ::kill(id, SIGSTOP) == 0) frozen_.push_back(id);
    }
  }

  void thaw() {
    for (const pid_t id : std::exchange(frozen_, {})) ::kill(id, SIGCONT);
    process_->signal(SIGCONT);
  }

  void promote() const { ask("SELECT pg_promote()"); }

  /// Returns once new sessions have it.
  void set(const std::string& name, const std::string& value) const {
    ask("ALTER SYSTEM SET " + name + " = '" + value + "'");
    ask("SELECT pg_reload_conf()");
    wait_for("SELECT current_setting('" + name + "') = '" + value + "'");
  }

  /// Returns once a commit waits for the standby, which the checkpointer is the last to learn.
  void require_standby() const {
    set("synchronous_standby_names", "*");
    ask("CHECKPOINT");
    ask("CHECKPOINT");
  }

  std::string ask(const std::string& statements) const { return ask_postgres(url(), statements); }

  void wait_for(const std::string& condition) const {
    while (ask(condition) != "t") std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }

  std::string file(const std::string& name) const { return folder_.path + "/data/" + name; }

  std::string url() const { return url_at(port); }
  static std::string url_at(unsigned short at) { return url_of({at}); }

  static std::string url_of(std::initializer_list<unsigned short> ports,
                            const std::string& user = "tester") {
    std::string hosts;
    for (const unsigned short at : ports) hosts += ",127.0.0.1:" + std::to_string(at);
    return "postgresql://" + user + '@' + hosts.substr(1) + "/postgres";
  }

  const unsigned short port = free_port();

 private:
  std::vector<std::string> command(const std::string& program,
                                   std::vector<std::string> words) const {
    words.insert(words.begin(), {POSTGRES_BIN "/" + program, "-D", file("")});
    return unprivileged(folder_, words);
  }

  void run(const std::string& program, const std::vector<std::string>& arguments) const {
    child_process made(command(program, arguments));
    while (!made.hear().empty() || !made.hear().empty()) {
    }
    if (made.wait() != 0) throw std::runtime_error(program + " failed, or is not in " POSTGRES_BIN);
  }

  const scratch_folder folder_;
  std::optional<child_process> process_;
  std::vector<pid_t> frozen_;
};
