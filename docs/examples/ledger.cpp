// One persistent account.
//
//   ledger JOURNAL deposit N   makes N deposits of 1, and prints the balance after each
//   ledger JOURNAL balance     prints the balance
//
// JOURNAL is a file, or a postgresql:// URL.
#include <holdfast/actor.hpp>
#include <holdfast/json_codec.hpp>

#include <boost/describe/class.hpp>

#include <csignal>
#include <iostream>

#include "journal_at.hpp"

using namespace holdfast;
using namespace std::chrono_literals;

struct deposited {
  std::int64_t amount;
};
BOOST_DESCRIBE_STRUCT(deposited, (), (amount))

struct deposit {
  std::int64_t amount;
  reply<std::int64_t> new_balance;
};

struct get_balance {
  reply<std::int64_t> to;
};

actor_ref<deposit, get_balance> open_account(actor_system& system,
                                             const std::shared_ptr<sql_journal>& events) {
  const event_source<std::int64_t, deposited> account{
      .key = "account",
      .fold = [](std::int64_t balance, const deposited& event) { return balance + event.amount; },
      .snapshot_every = 1000};

  const overloaded commands{
      [](std::int64_t, const deposit& command) -> effect<std::int64_t, deposited> {
        return {.events = {{command.amount}}, .then = command.new_balance};
      },
      [](std::int64_t balance, const get_balance& command) { command.to(balance); }};

  // A service would outlast a failure of the journal, as by default. A command should say so.
  const actor_options options{.name = "account",
                              .on_crash = [](const auto&...) { return directive::stop; }};
  return spawn_persistent<deposit, get_balance>(system, events, account, commands, options);
}

void print(const result<std::int64_t>& balance) {
  std::cout << balance.value() << '\n' << std::flush;
  if (!std::cout) throw std::runtime_error("cannot write the balance");
}

int main(int argc, char** argv) try {
  const std::vector<std::string> words(argv + 1, argv + argc);
  const bool shows_balance = words.size() == 2 && words[1] == "balance";
  const auto deposits = words.size() == 3 && words[1] == "deposit"
                            ? codec<std::uint64_t>::decode(boost::trim_copy(words[2]))
                            : std::nullopt;
  if (!shows_balance && !deposits) {
    std::cerr << "usage: ledger JOURNAL deposit N    (N is a whole number, 0 or more)\n"
                 "       ledger JOURNAL balance\n";
    return 2;
  }
  std::signal(SIGXFSZ, SIG_IGN);  // So that a limit on file size is an error, as a full disk is.

  // A crash that stops the account reaches its query, and is printed from there.
  actor_system system({.threads = 1, .on_crash_report = [](const crash_report& crash) {
                         if (crash.decision != directive::stop) print_crash(crash);
                       }});
  const auto account = open_account(system, journal_at(words[0]));

  const result<std::int64_t> balance =
      query(account, [](reply<std::int64_t> to) { return get_balance{to}; }, forever);
  if (shows_balance || !balance) print(balance);
  for (std::uint64_t made = 0; made < deposits.value_or(0); ++made) {
    print(query(account, [](reply<std::int64_t> to) { return deposit{1, to}; }, forever));
  }
  return 0;
} catch (const std::exception& error) {
  std::cerr << "ledger: " << error.what() << '\n';
  return 1;
}
