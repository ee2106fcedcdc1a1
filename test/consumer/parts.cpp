#include <holdfast/cache.hpp>
#include <holdfast/http_client.hpp>
#include <holdfast/pipeline.hpp>
#include <holdfast/postgres_journal.hpp>
#include <holdfast/redis_store.hpp>
#include <holdfast/settings.hpp>
#include <holdfast/sqlite_journal.hpp>

#include <iostream>

using namespace holdfast;

// Neither server is there: the call goes on without its cache, and the journal says so.
int main() {
  const std::string here = std::filesystem::current_path().string();
  const pipeline<cache<RedisStore>> api{
      settings::parse("api.cache.ttl = '1s'")["api"],
      std::make_shared<RedisStore>(RedisStore::options{.url = "unix://" + here + "/absent.sock"})};
  std::cout << *api.run("greeting", [] { return std::string("hello"); }) << '\n';

  SqliteJournal file({.path = "journal.db"});
  std::cout << sync_wait(file.last_sequence("k")) << '\n';
  try {
    PostgresJournal server({.url = "postgresql:///none?host=" + here});
    sync_wait(server.last_sequence("k"));
  } catch (const journal_error&) {
    std::cout << "no server\n";
  }

  const auto absent = [](const http::request&) { return http::response{.status = 404}; };
  const http::basic_client<> web{http::client_options{.transport = absent}};
  std::cout << web.get("http://a.test/").error().code().message() << '\n';
}
