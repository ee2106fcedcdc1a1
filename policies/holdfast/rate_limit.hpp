// A token bucket that holds `calls` tokens, starts full, and fills evenly over `per`. A call takes
// one, waits its turn for one, or is refused with the time that it would have waited.
#pragma once

#include <holdfast/core/partitioned_state.hpp>
#include <holdfast/rate_limit/token_source.hpp>
#include <holdfast/sync/permit_pool.hpp>

namespace holdfast {

/// A cheap handle: copies share state, also in other pipelines.
class rate_limit {
 public:
  using options = rate_limit_options;
  using role = roles::rate_limit;

  // Outside them, hits and joiners would spend tokens.
  using must_be_inside = policy_list<roles::cache, roles::dedupe>;

  explicit rate_limit(const options& given)
      : shared_(std::make_shared<shared>(given, detail::pace_in(given))) {}

  /// The new rate holds at once. The tokens that are spent stay spent, up to a whole bucket.
  void update(const options& given) const {
    const one_update together;
    shared_->update(given, detail::pace_in(completed_from(given, current_options())), now());
  }
  void check_update(const options& given) const { shared_->states().check_update(given); }
  options current_options() const { return shared_->options().latest(); }

  /// The clock for what happens outside a call. A pipeline on virtual time calls this.
  void use_environment(const environment& env) const {
    const one_update together;
    shared_->env = env;
  }

  void read_gauges(const gauge_reader& read) const {
    shared_->states().for_each(
        [&, time = now()](tokens& each, std::optional<std::string_view> name) {
          const bool is_unused = !name && shared_->states().is_split();
          read(partition_gauge(name, "rate_limit_tokens", "Tokens in this process's bucket.",
                               is_unused ? 0 : each.own_tokens(time)));
          read(partition_gauge(name, "rate_limit_queue_length", "Calls that wait for a token.",
                               each.waiting()));
        });
  }

  template <class Next>
  step<Next> operator()(context& ctx, Next next) const {
    const bool may_go = !shared_->options().of(ctx).fleet && !ctx.stop_requested() &&
                        shared_->states().of(ctx)->try_take_own(ctx.now());
    return may_go ? next(ctx) : after_waiting(ctx, next);
  }

 private:
  using tokens = detail::token_source;

  struct shared : partitioned_state<options, tokens, true> {
    using partitioned_state::partitioned_state;
    environment env;  // Guarded by `one_update`.
  };

  time_point now() const {
    const one_update still;
    return shared_->env.now();
  }

  template <class Next>
  step<Next> after_waiting(context& ctx, Next next) const {
    if (ctx.stop_requested()) co_return ctx.stop_failure();
    const options& given = shared_->options().of(ctx);
    const std::shared_ptr<tokens> own = shared_->states().of(ctx);
    std::string partition = given.fleet ? shared_->states().name_of(ctx) : std::string();
    const result<detail::token_line*> line = co_await own->take(ctx, given, std::move(partition));
    if (!line) co_return is_rejection(line.error()) ? reject(ctx, line.error()) : line.error();
    const time_point began = ctx.now();
    result<value_t<Next>> outcome = co_await next(ctx);
    (*line)->record(!outcome && ctx.stop_requested());
    if (outcome && given.fleet) own->note_success(ctx.now() - began);
    co_return outcome;
  }

  std::shared_ptr<shared> shared_;
};

}  // namespace holdfast
