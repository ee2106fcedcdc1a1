// One key of a `run_many`, on its way from the cache into a round and back.
#pragma once

#include <holdfast/core/operation.hpp>
#include <holdfast/pipeline/key_gathering.hpp>
#include <holdfast/sync/permit_pool.hpp>

namespace holdfast::detail {

/// What the keys of one `run_many` share, and the refreshes that it leaves behind.
struct bulk_rounds : pinned {
  /// So many keys may be using the store at once, which leaves room in its queue for other calls.
  static constexpr std::size_t window_size = 1024;

  explicit bulk_rounds(const key_gathering::loader& load) : awaited(load), left_behind(load) {}

  key_gathering awaited;
  key_gathering left_behind;
  permit_pool window{window_size};
};

/// The operation of one key: to be loaded in a round. A copy is the key's refresh in the
/// background.
template <class Map, bool may_be_left>
class key_in_round {
  using value = typename unwrapped<typename Map::mapped_type>::type;

 public:
  static constexpr bool is_inner_step = true;

  key_in_round(std::shared_ptr<bulk_rounds> rounds, std::size_t place)
      : rounds_(std::move(rounds)),
        gathering_(rounds_->awaited),
        place_(place),
        undecided_(gathering_.expect_key()),
        undecided_behind_(rounds_->left_behind.expect_key()) {}

  key_in_round(const key_in_round& other)
      : rounds_(other.rounds_),
        gathering_(rounds_->left_behind),
        place_(other.place_),
        undecided_(gathering_.expect_key()),
        room_(other.room_) {}

  /// Without room it goes on all the same, as it then has been stopped.
  task<void> take_room() {
    result<permit_pool::permit> room = co_await rounds_->window.acquire();
    if (room) room_ = std::make_shared<permit_pool::permit>(std::move(*room));
  }

  /// Says that the key waits, for a round or for another's load.
  void step_aside() noexcept {
    room_.reset();
    undecided_.reset();
    undecided_behind_.reset();
  }

  task<result<value>> operator()(context& ctx) {
    const bool had_room = room_ != nullptr;
    const std::shared_ptr<const round_outcome> round =
        co_await gathering_.load(ctx, place_, callback::to<&key_in_round::step_aside>(*this));
    result<value> outcome = own_part(*round, std::string(ctx.key()));
    if (outcome) ctx.keep_late_value();  // The round was in time, however many keys woke first.
    ctx.discard_if_late(outcome);
    if (had_room) co_await take_room();
    co_return outcome;
  }

 private:
  static result<value> own_part(const round_outcome& round, const std::string& key) {
    if (!round.values) return round.error;
    Map& values = *static_cast<Map*>(round.values.get());
    const auto found = values.find(key);
    if (found == values.end()) return failure(errc::not_found);
    result<value> part = to_result(std::move(found->second));
    if (part.source() != source::stale && part.source() != source::fallback)
      part.set_source(round.origin);
    return part;
  }

  const std::shared_ptr<bulk_rounds> rounds_;
  key_gathering& gathering_;
  const std::size_t place_;
  key_gathering::undecided undecided_;
  key_gathering::undecided undecided_behind_;
  std::shared_ptr<permit_pool::permit> room_;
};

template <class Map>
inline constexpr bool is_owned_operation<key_in_round<Map, true>> = true;

}  // namespace holdfast::detail
