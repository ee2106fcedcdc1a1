#pragma once

#include <holdfast/pipeline/bulk_call.hpp>
#include <holdfast/pipeline/key_gathering.hpp>

namespace holdfast::detail {

/// What the keys of one `run_many` share, and the refreshes that it leaves behind.
struct bulk_call : pinned {
  /// So many keys may be using the store at once, which leaves room in its queue for other calls.
  static constexpr std::size_t window_size = 1024;

  bulk_call(chain_ptr through, const bulk_plan& by, boxed_value given)
      : policies(std::move(through)), plan(by), op(std::move(given)) {}

  route route_to(std::size_t end, operation_ref last) const noexcept {
    return {policies.get(),     policies->policies.data(),
            plan.of_key.stages, end,
            plan.of_key.value,  last};
  }

  task<round_outcome> load(context& inside, std::shared_ptr<const key_span> keys) {
    const attempt_terms said(keys->size());
    said.listen_in(inside);
    boxed_value bound = plan.bind(op.address(), std::move(keys));
    route way = route_to(policies->policies.size(), {bound.address(), plan.round_op});
    way.stages = plan.round_stages;
    way.value = plan.map;
    const any_next rest{&way, plan.end};
    any_result outcome = co_await rest(inside);
    round_outcome round{.origin = outcome.source(), .terms = said.take(outcome)};
    outcome ? void(round.values = std::move(*outcome)) : void(round.error = outcome.error());
    co_return round;
  }

  const chain_ptr policies;
  const bulk_plan& plan;
  boxed_value op;
  key_gathering awaited{std::bind_front(&bulk_call::load, this)};
  key_gathering left_behind{std::bind_front(&bulk_call::load, this)};
  permit_pool window{window_size};
};

template <class Step>
void go_on_with(void* step, context& ctx, any_task& started) {
  started.hold((*static_cast<Step*>(step))(ctx));
}

/// The operation of one key: to be loaded in a round. A copy is its refresh in the background.
class key_in_round {
 public:
  key_in_round(std::shared_ptr<bulk_call> of, std::size_t place)
      : call_(std::move(of)),
        gathering_(call_->awaited),
        place_(place),
        undecided_(gathering_.expect_key()),
        undecided_behind_(call_->left_behind.expect_key()) {}

  key_in_round(const key_in_round& other)
      : call_(other.call_),
        gathering_(call_->left_behind),
        place_(other.place_),
        undecided_(gathering_.expect_key()),
        room_(other.room_) {}

  /// Without room it goes on all the same, as it then has been stopped.
  task<void> take_room() {
    result<permit_pool::permit> room = co_await call_->window.acquire();
    if (room) room_ = std::make_shared<permit_pool::permit>(std::move(*room));
  }

  /// Says that the key waits, for a round or for another's load.
  void step_aside() noexcept {
    room_.reset();
    undecided_.reset();
    undecided_behind_.reset();
  }

  any_step operator()(context& ctx) {
    const bool had_room = room_ != nullptr;
    const std::shared_ptr<const round_outcome> round =
        co_await gathering_.load(ctx, place_, callback::to<&key_in_round::step_aside>(*this));
    any_result outcome = own_part(*round, std::string(ctx.key()));
    if (outcome) ctx.keep_late_value();  // The round was in time, however many keys woke first.
    ctx.discard_if_late(outcome);
    if (had_room) co_await take_room();
    co_return outcome;
  }

 private:
  any_result own_part(const round_outcome& round, const std::string& key) const {
    if (!round.values) return round.error;
    result_slot part{call_->plan.of_key.value};
    if (!call_->plan.take(*round.values, key, part)) return failure(errc::not_found);
    const source own = part.outcome.source();
    if (own != source::stale && own != source::fallback) part.outcome.set_source(round.origin);
    return std::move(part.outcome);
  }

  const std::shared_ptr<bulk_call> call_;
  key_gathering& gathering_;
  const std::size_t place_;
  key_gathering::undecided undecided_;
  key_gathering::undecided undecided_behind_;
  std::shared_ptr<permit_pool::permit> room_;
};

/// Where a key has passed the outer policies. It is not waited for before that, since one of those
/// may be holding it back for another key.
struct key_entry {
  any_step operator()(context& ctx) const {
    static constexpr operation_kind borrowed{.go_on = &go_on_with<key_in_round>};
    static constexpr operation_kind owned{.go_on = borrowed.go_on, .owned = &kind_of<key_in_round>};
    key_in_round key(of, place);
    if (of->plan.has_async_store) co_await key.take_room();
    const event_observer on_join = [&key](const any_event& event) {
      if (event.as<join_event>() != nullptr) key.step_aside();
    };
    context inside = ctx.child();
    const observation observed(inside, on_join);
    const route way = of->route_to(
        of->plan.end, {&key, of->plan.round_op->owned != nullptr ? &owned : &borrowed});
    const any_next rest{&way, of->plan.first};
    co_return co_await rest(inside);
  }

  const std::shared_ptr<bulk_call>& of;
  std::size_t place;
};

task<std::vector<any_result>> call_many(chain_ptr policies, const bulk_plan& plan, boxed_value op,
                                        key_list keys, call_options options) {
  static constexpr operation_kind as_entry{.go_on = &go_on_with<key_entry>};
  const auto self = std::make_shared<bulk_call>(std::move(policies), plan, std::move(op));
  const key_span all = keys.all();
  std::unordered_map<std::string_view, std::size_t> first_place;
  std::vector<std::size_t> distinct;
  for (std::size_t at = 0; at < all.size(); ++at) {
    if (first_place.emplace(all[at], at).second) distinct.push_back(at);
  }

  std::vector<any_result> results(all.size());
  std::array starting{self->awaited.expect_key(), self->left_behind.expect_key()};
  const auto start = [&](std::size_t at) -> task<void> {
    if (at == all.size()) co_return void(starting = {});
    key_entry entry{self, at};
    call_request request(*self->policies, plan.of_key, all[at], {&entry, &as_entry}, &options);
    request.way.end = plan.first;
    any_result outcome = co_await lazy_call(&request, plan.of_key);
    results[at] = std::move(outcome);
  };
  distinct.push_back(all.size());  // Once all have started, the first round may.
  co_await for_each_together(distinct, start);

  for (std::size_t at = 0; at < all.size() && first_place.size() != all.size(); ++at) {
    if (const std::size_t first = first_place[all[at]]; first != at) results[at] = results[first];
  }
  co_return results;
}

}  // namespace holdfast::detail

namespace holdfast {

key_list::key_list(std::initializer_list<std::string_view> keys) { add(keys); }

detail::key_span key_list::all() const noexcept { return keys_; }

}  // namespace holdfast
