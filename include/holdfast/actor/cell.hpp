// One actor, whatever its types. The .ipp files beside this one define its functions.
//
// Any thread may change what an actor has to do, under its lock, and then schedules a turn. Turns
// never overlap, and alone run the actor's hooks and plain handlers. A coroutine runs as a task
// beside them, so that an actor that waits can still be stopped. Locks are taken parent first,
// and of a user's code only a message's move runs under one.
#pragma once

#include <holdfast/actor/mailbox.hpp>
#include <holdfast/delay_schedule.hpp>
#include <holdfast/reply.hpp>

#include <boost/intrusive/set.hpp>

#include <deque>
#include <list>

namespace holdfast::detail {

class cell;
class roster;
class system_state;
class timer_table;
class turn_runner;
struct entity_state;

using cell_ptr = std::shared_ptr<cell>;

/// Why an ask is refused that could not have been answered in time.
failure too_far_behind();

struct timed_message {
  std::size_t tag = 0;
  std::function<std::shared_ptr<void>()> make{};  ///< For each arrival. Copying it is cheap.
  time_span every{};                              ///< Zero for once.
};

struct crash {
  std::shared_ptr<void> owner;  ///< Of the message.
  any_value message;
  failure error;
  std::vector<cell_ptr> waiting{};  ///< The actor that crashed, then each that it escalated to.
};

using sibling_hook = boost::intrusive::set_base_hook<boost::intrusive::optimize_size<true>>;

class cell : public std::enable_shared_from_this<cell>, public sibling_hook, pinned {
 public:
  const std::string& name() const noexcept { return name_; }
  std::string path() const;
  const std::shared_ptr<system_state>& system() const noexcept { return system_; }
  const environment& env() const noexcept;
  const mailbox& mail() const noexcept { return mail_; }
  cell_ptr parent() const noexcept { return parent_.lock(); }

  /// Those that are not stopping: all, or the one with a name.
  std::vector<cell_ptr> children();
  cell_ptr child(std::string_view name);

  /// Starts it as a child of `parent`; or as the root, if that is null. Throws if its name is
  /// taken. Under a parent that is stopping or being reset, it has stopped at once.
  void enter(const cell_ptr& parent);

  /// Nothing if the message is accepted. Else it is a dead letter, and this is why.
  std::optional<failure> deliver(envelope given, const any_value& shown);
  task<result<void>> deliver_when_room(envelope given, any_value shown);

  bool handles_late_asks() const noexcept { return handles_late_asks_; }
  void note_end_of(question& asked, bool is_answered);

  /// For a handler of the library's own that has waited for its journal, and has yet to call the
  /// user's. If it is false, the message is a dead letter.
  bool goes_on_with(const any_value& message);

  /// Both are false if they have changed nothing.
  bool set_timer(std::string name, time_span delay, timed_message message);
  bool cancel_timer(std::string_view name);

  bool is_entity() const noexcept { return entity_ != nullptr; }

  /// Ends an entity's life after the mail that it has in hand. False if it is not idle and must be.
  bool ask_to_leave(bool only_if_idle);

  void stop(const failure* cause = nullptr);
  void drain();

  /// Stops the subtree without waiting for its coroutines, which will never run again.
  void abandon();

  bool has_stopped();
  task<result<void>> until_stopped();

  void report(const any_value& message, const failure& error, directive decision) const;

 protected:
  /// It takes the name and the hooks out of `options`.
  cell(std::shared_ptr<system_state> system, actor_options& options, mailbox& mail);
  ~cell();

  /// Makes the state, now or in a task, and then calls `started` or `crashed`.
  virtual void start() = 0;

  /// Handles a lent message, or a timer's. False if a task is doing so.
  virtual bool handle(std::size_t index) = 0;
  virtual bool handle(const envelope& timed) = 0;

  virtual any_value state() const noexcept = 0;

  /// Destroys the state; and the user's functions too, `for_good`.
  virtual void forget(bool for_good) noexcept = 0;

  /// Whether to start on a message. If not, it is a dead letter.
  bool admits(question_ptr& asked, const any_value& message) {
    return (!asked && !asked_) || takes_up(std::move(asked), message);
  }

  void started();
  void crashed(crash fault);
  void launch(task<void> work);

 private:
  friend roster;
  friend turn_runner;

  /// Only an entity is `leaving` or `asleep`.
  enum class phase : unsigned char {
    unborn,
    starting,
    working,
    resetting,
    leaving,
    asleep,
    stopping,
    stopped
  };
  enum class turn : unsigned char { none, queued, running };
  enum class step : unsigned char {
    rest,
    start,
    handle,
    ring,
    arm,
    decide,
    restart,
    watch,
    tell_of_rest,
    leave,
    close,
    drop,
    end
  };

  struct name_of {
    using type = std::string_view;
    type operator()(const cell& actor) const noexcept { return actor.name(); }
  };

  struct hooks {
    supervisor on_crash;
    supervisor on_child_crash;
    decltype(actor_options::after_stop) after_stop;
  };

  struct restart_history {
    std::deque<time_point> times;
    std::optional<delay_schedule<exp_backoff, equal_jitter>> delays;
  };

  struct idle_watch {
    time_point until;
    std::atomic<bool> was_busy{true};
    std::atomic<bool> is_due{false};
    std::optional<timer> alarm;
  };

  // lifecycle.ipp
  bool is_closed() const noexcept { return phase_ >= phase::stopping || is_draining_; }
  bool is_interrupted() const noexcept { return phase_ >= phase::resetting; }
  bool has_ended() const noexcept { return phase_ == phase::stopped || phase_ == phase::asleep; }
  failure why_stopped() const;
  static failure made_before_fork();
  void bury(const any_value& message, const failure& reason) const;
  void bury(const dropped_mail& mail, const failure& reason) const;
  cell* open_child(std::string_view name);
  std::vector<cell_ptr> all_children();
  template <std::invocable<cell&> Visit>
  void for_subtree(Visit visit);
  void stop_alone(const failure* cause);
  void close_drained();
  void drop_mail();
  void end();
  void leave_family(bool can_return);

  // turns.ipp
  void schedule();
  void interrupt();
  void take_turn(turn_runner& runner) noexcept;
  step choose();
  step choose_work();
  step choose_rest();
  void note_work() noexcept;
  void handle_mail(turn_runner& runner, int& budget);
  void watch_idleness();
  void on_idle_alarm() noexcept;

  // backlog.ipp
  bool takes_up(question_ptr asked, const any_value& message);
  bool passes_over(const any_value& message, time_point now, bool is_hopeless);

  // timers.ipp
  void ring();
  void arm_timers();
  void on_timer_alarm() noexcept;
  void drop_timers();

  // roster.ipp
  std::optional<failure> wake(std::unique_lock<std::mutex>& lock, bool can_wait);
  std::optional<failure> line_up(bool can_wait);
  void take_place();
  void tell_of_rest();
  void leave();
  bool prepare_next_life();

  // supervision.ipp
  void decide();
  void decide(crash& fault);
  directive decide_for_child(crash& fault) const;
  bool is_at_work();
  directive consult(const supervisor& hook, crash& fault, cell& about) const;
  void carry_out(directive decision, crash& fault);
  void resume();
  void reset(const failure* cause);
  void restart();

  const std::shared_ptr<system_state> system_;
  const std::string name_;
  const restart_options allowed_restarts_;
  const time_span shutdown_after_;
  const std::size_t max_concurrent_;
  const bool handles_late_asks_;
  mailbox& mail_;
  ask_shedder backlog_;
  std::weak_ptr<cell> parent_;
  std::unique_ptr<entity_state> entity_;

  // For turns only. Each is made only for an actor that needs it.
  std::unique_ptr<hooks> hooks_;
  std::unique_ptr<restart_history> restarts_;
  const std::unique_ptr<idle_watch> idle_;
  question_ptr asked_;  // Of the message that it started on last.

  task_condition mutex_;  // Guards the rest, and the mailbox.
  cell_ptr self_;         // Until it has stopped.
  boost::intrusive::multiset<cell, boost::intrusive::base_hook<sibling_hook>,
                             boost::intrusive::key_of_value<name_of>,
                             boost::intrusive::constant_time_size<false>>
      children_;
  std::list<crash> crashes_;
  std::unique_ptr<timer_table> timers_;
  std::unique_ptr<const failure> cause_;           // Of the reset or the stop under way.
  std::stop_source stop_tasks_{std::nostopstate};  // One for each life between resets.
  unsigned tasks_ = 0;
  unsigned undecided_ = 0;  // Crashes that wait for an ancestor's decision.
  phase phase_ = phase::unborn;
  turn turn_ = turn::none;
  bool is_draining_ = false;
  bool is_abandoned_ = false;
  std::atomic<bool> has_news_{false};  // Tells a turn to leave its mail, and choose again.
};

}  // namespace holdfast::detail