// One load of a key, for all who want it in this process and in the fleet.
#pragma once

#include <holdfast/cache/answers.hpp>
#include <holdfast/core/shared_run.hpp>

namespace holdfast::detail {

enum class load_for : unsigned char {
  miss,     ///< A caller who has nothing else, and so waits for another's load too.
  refresh,  ///< A caller who has a current value.
  nobody,   ///< A refresh in the background.
};

/// Zero for what is no answer of the upstream's, and if the user's function throws.
inline time_span time_to_keep(const failure& error, const cache_options& given) noexcept {
  const bool is_answer = error.code() != std::errc::operation_canceled &&
                         error.code() != errc::reentrant && !is_rejection(error);
  try {
    if (is_answer && given.failure_ttl) return given.failure_ttl(error).value_or(time_span());
    return {};
  } catch (...) {
    return {};
  }
}

template <class T>
std::vector<std::string> tags_of(const tagged_value<T>& entry) {
  std::vector<std::string> names;
  for (std::size_t at = 0; entry.seals && at < entry.seals->size(); ++at) {
    names.push_back((*entry.seals)[at].name);
  }
  return names;
}

/// A refresh gives nothing if another is loading already. A miss waits for that.
template <class Store, class Next, class T = value_t<Next>>
task<std::optional<result<T>>> cache_load(const cached_values<Store>& values, context& ctx,
                                          Next next, load_for reason) {
  const cache_answers<Store, T> answers{values, ctx};
  shared_run<T, roles::cache> run(ctx);
  store_state& state = answers.state();
  const bool is_forced = ctx.get_own<force_refresh>() != nullptr;
  if (reason == load_for::miss) {
    auto joined = co_await run.join(state.tags.position());
    if (joined) co_return joined;
  } else if (!run.try_lead()) {
    co_return std::nullopt;
  }

  // An outcome whose tag is invalidated meanwhile is only for those who came before that.
  std::uint64_t as_of = state.tags.position();
  const auto finish = [&](result<T> outcome, const std::vector<std::string>& tags) {
    return run.finish(std::move(outcome), [&] {
      return state.tags.has_changed(tags, as_of) ? as_of
                                                 : std::numeric_limits<std::uint64_t>::max();
    });
  };

  std::optional<load_turn<Store>> turn(std::in_place, values.store(), ctx);
  std::optional<tagged_value<stored_t<T>>> old;
  for (bool is_my_turn = false, has_waited = false; !is_my_turn; has_waited = true) {
    is_my_turn = co_await turn->try_take();
    if (!is_my_turn && reason != load_for::miss) co_return std::nullopt;
    // Another run may have ended since the last look.
    auto found = co_await values.template find<stored_t<T>>(ctx, store_lookup::uncounted);
    if (!is_forced && found && answers.needs_no_load(*found))
      co_return finish(answers.served(*found), tags_of(*found));
    if (const auto kept = is_forced ? nullptr : answers.kept_failure(found))
      co_return finish(answers.from(source::cache, kept->error), kept->tags);
    if (is_my_turn && found) old.emplace(std::move(*found));
    if (!is_my_turn && !has_waited) ctx.emit(join_event{});
  }
  if (!old && reason == load_for::nobody) co_return std::nullopt;  // It has been invalidated.
  if (run.is_detached()) turn.reset();  // Nobody should wait for a value that is not stored.

  const attempt_terms said(old ? std::make_shared<const stored_t<T>>(std::move(old->value))
                               : nullptr);
  const auto listened_to = [&](context& inside) {
    said.listen_in(inside);
    return next(inside);
  };
  const load_start start = values.start_load(ctx);
  as_of = start.here;
  result<T> outcome = co_await run.lead(listened_to);
  const value_terms terms = said.take(outcome).of(ctx.key());

  const cache_options& given = values.options_of(ctx);
  const bool is_answer = !outcome && failure_kind_of(outcome.error()) == failure_kind::answer;
  if (outcome && outcome.source() == source::fresh) {
    state.setbacks.forget(ctx.key());
    const bool changes_store = old || is_forced || terms.stays_as_previous ||
                               std::min(terms.ttl.value_or(forever), terms.max_ttl).count() > 0;
    if (changes_store && run.begin_write(sync_store<Store>))
      co_await values.write(ctx, *turn, *outcome, terms, start);
  } else if (old && !is_answer && values.may_stand_in(*old, ctx)) {
    if (given.refresh_retry_after.count() != 0 && !answers.is_cancelled())
      state.setbacks.pause(ctx, old->expires, given.refresh_retry_after);
  } else if (!outcome && !ctx.stop_requested()) {
    const time_span ttl = std::min(time_to_keep(outcome.error(), given), terms.max_ttl);
    const bool drops_old = old && is_answer;
    if ((ttl.count() > 0 || drops_old) && run.begin_write(!drops_old || sync_store<Store>)) {
      if (ttl.count() > 0)
        state.setbacks.keep(ctx, {outcome.error(), typeid(T), terms.tags, start.here}, ttl);
      if (drops_old) co_await values.drop(ctx);
    }
  }
  co_return finish(std::move(outcome), terms.tags);
}

}  // namespace holdfast::detail
