// Presents the engine's results as the C structs that the app reads. Those structs point into the view's own members,
// so a view cannot be copied or moved.
#pragma once

#include <deque>

#include "engine/event_queue.h"
#include "pinna/pinna.h"

namespace pinna {

class ModelView {
 public:
  explicit ModelView(ModelDescription description);
  ModelView(const ModelView&) = delete;
  ModelView& operator=(const ModelView&) = delete;

  const pinna_model_info* get() const { return &info_; }

 private:
  const ModelDescription description_;
  const std::string codes_;
  const std::string names_;
  const std::string kernel_sets_;
  pinna_device device_{};
  pinna_model_info info_{};
};

class EventView {
 public:
  // The event has to outlast its view.
  explicit EventView(const Event& event);
  EventView(const EventView&) = delete;
  EventView& operator=(const EventView&) = delete;

  const pinna_event* get() const { return &view_; }

 private:
  std::vector<pinna_token> tokens_;
  std::vector<pinna_word> words_;
  std::deque<std::vector<pinna_letter>> letters_;
  std::vector<pinna_slot> slots_;
  std::vector<pinna_device> devices_;
  std::deque<std::string> kernel_sets_;
  std::optional<ModelView> model_;
  std::vector<pinna_kernel_error> kernel_errors_;
  pinna_device_check device_check_{};
  pinna_event view_{};
};

}  // namespace pinna
