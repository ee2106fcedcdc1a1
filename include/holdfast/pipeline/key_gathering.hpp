// Gathers the keys that the calls of one `run_many` must load into rounds, each of one operation.
//
// A round starts once no key is undecided, and never waits for a key that another is loading: so
// crossing bulk loads cannot deadlock. Keys that are handed over later make further rounds, one at
// a time. The member with the most time runs a round, so that no other is cut short.
#pragma once

#include <holdfast/core/boxed_value.hpp>
#include <holdfast/core/terms_recorder.hpp>
#include <holdfast/pipeline/bulk_operation.hpp>
#include <holdfast/sync/nested_wait.hpp>
#include <holdfast/sync/task_condition.hpp>

#include <span>

namespace holdfast::detail {

/// What came of a round. Each member reads it, and may move its own value out.
struct round_outcome {
  mutable std::optional<boxed_value> values{};
  failure error{};  ///< If there are none.
  source origin = source::fresh;
  stated_terms terms{};
  int attempts = 0;
};

/// Any thread may use it.
class key_gathering : pinned {
 public:
  using loader = std::function<task<round_outcome>(context&, std::shared_ptr<const key_span>)>;

  explicit key_gathering(loader load) : load_(std::move(load)) {}

  struct decider {
    void operator()(key_gathering* of) const noexcept;
  };

  /// While one lives, no round starts.
  using undecided = std::unique_ptr<key_gathering, decider>;
  undecided expect_key();

  /// Loads the key of `ctx` in a round, where it stands by `place`, and counts the round's attempts
  /// and terms as its own. `decided` is called once it is in. A stop does not end the wait.
  task<std::shared_ptr<const round_outcome>> load(context& ctx, std::size_t place,
                                                  callback decided);

 private:
  struct round {
    std::vector<std::pair<std::size_t, std::string_view>> keys;
    const context* captain = nullptr;
    time_point deadline = time_point::min();
    bool has_ended = false;
    bool was_stopped = true;
    round_outcome outcome;
  };

  std::shared_ptr<round> enter(const context& ctx, std::size_t place);
  task<bool> becomes_captain(context& ctx, const round& entered);
  task<void> run(context& ctx, round& closed);

  const loader load_;
  resource running_{1};  // So that an operation which asks for one of its keys is refused.

  task_condition changed_;  // Guards the rest, and the rounds until they have ended.
  std::size_t undecided_ = 0;
  std::shared_ptr<round> open_;
  bool is_running_ = false;
};

}  // namespace holdfast::detail
