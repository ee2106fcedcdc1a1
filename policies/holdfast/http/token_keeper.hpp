// The one token that all the calls of an identity use, and its renewal.
//
// A renewal runs in the background, so no caller's deadline can lose a refresh token that the
// server has rotated. A token is replaced but never dropped: a 401 may be about one path alone.
#pragma once

#include <holdfast/http/keys.hpp>
#include <holdfast/sync/task_condition.hpp>
#include <holdfast/task.hpp>

namespace holdfast::http::detail {

/// For a secret that may have been read from a file.
inline std::string_view without_line_end(std::string_view text) noexcept {
  text = without_byte_order_mark(text);
  return text.substr(0, text.find_last_not_of("\r\n") + 1);
}

inline std::optional<std::string> bearer_field(std::string_view value) {
  value = trimmed(without_line_end(value));
  if (same_name(value.substr(0, 7), "Bearer ")) value = trimmed(value.substr(7));
  if (value.empty() || !is_field_value(value)) return std::nullopt;
  return joined("Bearer ", value);
}

/// Thread-safe.
class token_keeper : public std::enable_shared_from_this<token_keeper> {
 public:
  static constexpr std::chrono::seconds max_renewal_time{30};

  /// It is given the options of the client that needs the token.
  using source = std::function<task<result<token>>(const client_options&)>;

  struct grant {
    bool can_be_renewed() const noexcept { return number != 0; }

    std::string field;  ///< The value of `Authorization`.
    std::uint64_t number = 0;
  };

  /// One that never changes.
  explicit token_keeper(const std::string& field)
      : identity_("\n auth " + digest_of(field)), grant_{field}, expires_(time_point::max()) {}

  /// If it `rotates`, the call that starts a renewal waits for it, so that a program which ends
  /// after that call has the new refresh token.
  token_keeper(const std::string& whose, source renew, bool rotates = false)
      : identity_("\n auth " + digest_of(whose)), source_(std::move(renew)), rotates_(rotates) {}

  /// What keeps its cached answers apart. It outlasts a renewal.
  const std::string& identity() const noexcept { return identity_; }

  task<result<grant>> current(const client_options& via) {
    const context& ctx = co_await current_context();
    const time_point now = ctx.now();
    std::unique_lock lock(changed_);
    const bool is_valid = now < expires_;
    if (is_valid && now < renew_at_) co_return grant_;
    const std::uint64_t had = grant_.number;
    // One that may expire on its way is used only if the renewal is slow, or has been failing.
    const bool is_awaited = now >= nearly_over_ || (rotates_ && now >= renewing_until_);
    const bool may_use = is_valid && (!is_awaited || fault_.has_value());
    const time_point until =
        is_valid ? now + std::min(expires_ - now, ctx.remaining()) / 2 : time_point::max();
    lock.unlock();

    co_await renew(had, via, may_use ? now : until);
    lock.lock();
    if (grant_.number != had || ctx.now() < expires_) co_return grant_;
    co_return why_none();
  }

  /// After a 401. Nothing if new tokens have lately been refused too, so that another is no help.
  task<result<std::optional<grant>>> replace(const grant& refused, std::string_view key,
                                             const client_options& via) {
    const context& ctx = co_await current_context();
    std::unique_lock lock(changed_);
    if (grant_.number != refused.number) co_return grant_;
    // One path that always refuses must not keep the others from a new token.
    const time_span most = key == futile_key_ ? max_futile_pause : std::chrono::seconds(1);
    if (ctx.now() < last_renewal_ + pause_after(futile_renewals_, most)) co_return std::nullopt;
    lock.unlock();

    co_await renew(refused.number, via, time_point::max());
    lock.lock();
    if (grant_.number != refused.number) co_return grant_;
    co_return why_none();
  }

  /// For a request that was sent again with a new token.
  void note_answer(const grant& used, std::string_view key, bool was_refused) {
    const std::lock_guard lock(changed_);
    if (!was_refused) futile_renewals_ = 0;
    if (was_refused) futile_key_ = key;
    if (was_refused && std::exchange(last_futile_, used.number) != used.number) ++futile_renewals_;
  }

 private:
  static constexpr std::chrono::seconds max_failure_pause{5};
  static constexpr std::chrono::seconds max_futile_pause{30};

  /// None for the first two, which a call's own retries may follow at once.
  static time_span pause_after(std::uint64_t in_a_row, time_span most) noexcept {
    if (in_a_row <= 2) return {};
    return std::min<time_span>(
        std::chrono::milliseconds(250 << std::min<std::uint64_t>(in_a_row - 3, 10)), most);
  }

  /// Sees to it that a renewal of token `number` runs, unless it is too soon after a failure.
  task<void> renew(std::uint64_t number, const client_options& via, time_point waits_until) {
    const context& ctx = co_await current_context();
    const time_point now = ctx.now();
    std::unique_lock lock(changed_);
    if (grant_.number != number || now < not_before_) co_return;
    // A time, and no flag, since the child of a fork does not inherit the renewal itself.
    const bool starts = now >= renewing_until_;
    if (starts) renewing_until_ = now + max_renewal_time + std::chrono::seconds(5);
    const time_point until = std::min(waits_until, renewing_until_);
    const auto has_ended = [this, seen = renewals_] { return renewals_ != seen; };
    lock.unlock();
    if (starts) start_in_background(ctx.env(), renewal(shared_from_this(), via));
    co_await changed_.wait(has_ended, until);
  }

  static task<void> renewal(std::shared_ptr<token_keeper> self, client_options via) {
    const context& ctx = co_await current_context();
    const time_point began = ctx.now();
    result<token> got;
    try {
      got = co_await self->source_(via);
    } catch (...) {
      got = fail(std::current_exception());
    }
    const std::lock_guard lock(self->changed_);
    const std::optional<std::string> field = got ? bearer_field(got->value) : std::nullopt;
    if (field) {
      self->take(*field, began, got->expires_in);
    } else {
      self->note_failure(
          got ? failed(errc::sign_in_refused, {}, "the token is empty, or no text") : got.error(),
          ctx);
    }
    self->last_renewal_ = ctx.now();
    self->renewing_until_ = time_point::min();
    ++self->renewals_;
    self->changed_.notify_all();
  }

  void take(std::string field, time_point asked_at, time_span life) {
    using namespace std::chrono_literals;
    grant_ = {std::move(field), grant_.number + 1};
    if (life <= time_span()) life = forever;  // It tells nothing, and a 401 will.
    expires_ = later(asked_at, life);
    renew_at_ = expires_ - std::min<time_span>(life / 4, 5min);
    nearly_over_ = expires_ - std::min<time_span>(life / 10, 10s);
    fault_.reset();
    failures_ = 0;
  }

  void note_failure(const failure& error, const context& ctx) {
    const bool is_ours =
        error.code() == errc::sign_in_failed || error.code() == errc::sign_in_refused;
    fault_ = is_ours
                 ? error
                 : failed(is_worth_retrying(error) ? errc::sign_in_failed : errc::sign_in_refused,
                          {}, error.message());
    const time_span own =
        pause_after(++failures_, max_failure_pause) * (1 - ctx.random().fraction() / 4);
    const time_span asked = server_delay_of(error).value_or(own);
    not_before_ = ctx.now() + std::max(own, std::min<time_span>(asked, std::chrono::minutes(1)));
  }

  failure why_none() const {
    return fault_ ? *fault_ : failed(errc::sign_in_failed, {}, "no token came in time");
  }

  const std::string identity_;
  const source source_;
  const bool rotates_ = false;

  task_condition changed_;  // Guards the rest.
  grant grant_;
  time_point expires_ = time_point::min();
  time_point renew_at_ = time_point::max();
  time_point nearly_over_ = time_point::max();
  time_point renewing_until_ = time_point::min();
  time_point not_before_ = time_point::min();
  time_point last_renewal_ = time_point::min();
  std::optional<failure> fault_;  ///< That of the last renewal.
  std::uint64_t renewals_ = 0;
  std::uint64_t failures_ = 0;
  std::uint64_t futile_renewals_ = 0;  ///< In a row.
  std::uint64_t last_futile_ = 0;
  std::string futile_key_;
};

}  // namespace holdfast::http::detail
