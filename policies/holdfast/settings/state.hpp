// The settings in force and the pipelines that follow them, and the watch on their file.
#pragma once

#include <holdfast/core/outcome.hpp>
#include <holdfast/settings/binding.hpp>

#include <thread>

namespace holdfast::detail {

/// A `one_update` guards it.
struct settings_state {
  settings_state(std::filesystem::path from, std::string first)
      : file(std::move(from)),
        text(std::move(first)),
        document(file.empty() ? "settings" : file.string(), text) {}

  void apply(std::string next_text) {
    settings_document next(file.string(), next_text);
    const one_update together;
    if (next.empty() && !document.empty()) next.refuse(0, "it is empty");
    std::erase_if(pipelines, std::mem_fn(&pipeline_binding::is_gone));
    pipeline_binding::apply(next, pipelines);
    text = std::move(next_text);
    document = std::move(next);
  }

  void add(pipeline_binding made) {
    pipeline_binding::apply(document, {&made, 1});
    if (pipelines.size() == pipelines.capacity()) {
      std::erase_if(pipelines, std::mem_fn(&pipeline_binding::is_gone));
    }
    pipelines.push_back(std::move(made));
  }

  const std::filesystem::path file;  // Empty for a text.
  std::string text;
  settings_document document;
  std::vector<pipeline_binding> pipelines;
};

/// Looks at a file now and then, and applies what it holds once that has stopped changing.
class settings_watch {
 public:
  using hook = std::function<void(const failure&)>;

  settings_watch(std::shared_ptr<settings_state> of, time_span interval, hook on_error,
                 const environment& env)
      : state_(std::move(of)),
        on_error_(std::move(on_error)),
        settling_(env.simulation() != nullptr
                      ? time_span()
                      : std::min<time_span>(interval, std::chrono::milliseconds(100))) {}

  void operator()() {
    const result<void> looked = outcome_of([this] { look(); });
    const std::string complaint = looked ? "" : looked.error().message();
    if (std::exchange(last_complaint_, complaint) != complaint && !looked)
      call_hook(on_error_, looked.error());
  }

 private:
  void look() const {
    std::string text = read_settings_file(state_->file);
    if (const one_update still; text == state_->text) return;
    std::this_thread::sleep_for(settling_);
    if (read_settings_file(state_->file) == text) state_->apply(std::move(text));
  }

  std::shared_ptr<settings_state> state_;
  hook on_error_;
  time_span settling_;
  std::string last_complaint_;
};

}  // namespace holdfast::detail
