// The orders example, as real processes that race and are killed.
#include <random>

#include "journal_rig.hpp"

namespace {

child_process orders(const std::string& place, const std::string& arguments) {
  return example_at(ORDERS, place, arguments);
}

std::string report_of(const std::string& place) {
  child_process reporter = orders(place, "report");
  std::string lines;
  for (int n = 0; n < 3; ++n) lines += reporter.hear() + ';';
  return lines;
}

}  // namespace

BOOST_AUTO_TEST_SUITE(order_processes)

BOOST_FIXTURE_TEST_CASE_TEMPLATE(killed_at_any_moment_each_unpaid_order_expires_once, Place,
                                 every_database, Place) {
  const auto events = this->open();
  sync_wait(events->last_sequence("k"));
  if constexpr (std::same_as<Place, in_postgres>) {  // So that processes commit out of order.
    this->sql(
        "CREATE FUNCTION dawdle() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN"
        " PERFORM pg_sleep(random() / 30); RETURN NULL; END $$;"
        "CREATE CONSTRAINT TRIGGER dawdle AFTER INSERT ON holdfast_events INITIALLY DEFERRED"
        " FOR EACH ROW EXECUTE FUNCTION dawdle()");
  }
  const auto length_of = [&](const std::string& id) {
    return sync_wait(events->last_sequence("order/" + id));
  };
  constexpr int rounds = 15;
  std::mt19937 random(1);
  for (int round = 0; round < rounds; ++round) {
    const std::string n = std::to_string(round);
    const std::array killed{orders(this->place, "run 600"), orders(this->place, "run 600"),
                            orders(this->place, "report")};
    std::array placing{orders(this->place, "place unpaid" + n + " 0"),
                       orders(this->place, "place paid" + n + " 600")};
    for (child_process& each : placing) BOOST_REQUIRE(each.wait() == 0);
    BOOST_REQUIRE(orders(this->place, "pay paid" + n).wait() == 0);
    const child_process perhaps = orders(this->place, "place perhaps" + n + " 0");
    std::this_thread::sleep_for(std::chrono::microseconds(random() % 60'000));
  }

  const child_process last = orders(this->place, "run 600");
  int unpaid = rounds;
  for (int round = 0; round < rounds; ++round) {
    const std::string n = std::to_string(round);
    wait_until([&] { return length_of("unpaid" + n) >= 2 && length_of("perhaps" + n) != 1; });
    unpaid += int{length_of("perhaps" + n) != 0};
  }
  BOOST_TEST(report_of(this->place) == "placed " + std::to_string(rounds + unpaid) +
                                           ";paid 15;expired " + std::to_string(unpaid) + ';');
  BOOST_TEST(this->sql("SELECT count(*) FROM holdfast_timers") == "0");
}

BOOST_AUTO_TEST_SUITE_END()
