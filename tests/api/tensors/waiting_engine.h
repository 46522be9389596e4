// An engine whose jobs can be waited for in any order.
#pragma once

#include <doctest/doctest.h>

#include <map>
#include <string>
#include <vector>

#include "pinna/ops.hpp"

namespace pinna::test {

using Floats = std::vector<float>;

struct Ending {
  pinna_event_type type = 0;
  pinna_status status = PINNA_OK;
  std::string message;
  int place = 0;                      // This is the final event's position among all final events, from 1.
  Floats values;                      // These are the frames of all the job's events, joined.
  std::vector<pinna_device> devices;  // The strings in these structs are no longer valid.
};

class WaitingEngine : public Engine {
 public:
  using Engine::Engine;

  const Ending& finish(pinna_job job) {
    constexpr int32_t patience_ms = 300000;
    while (endings_[job].type == 0) {
      const pinna_event* event = wait(patience_ms);
      REQUIRE(event != nullptr);
      note(*event, endings_[event->job]);
    }
    return endings_[job];
  }

  const Ending& done(pinna_job job) {
    const Ending& ending = finish(job);
    REQUIRE_MESSAGE(ending.type == PINNA_EVENT_DONE, ending.message);
    return ending;
  }

  void check_fails(pinna_job job, const std::string& phrase, pinna_status status = PINNA_ERROR_INVALID_ARGUMENT) {
    const Ending& ending = finish(job);
    INFO(ending.message);
    CHECK(ending.status == status);
    CHECK_MESSAGE(ending.message.find(phrase) != std::string::npos, phrase);
  }

  std::vector<pinna_device> usable_devices() {
    std::vector<pinna_device> all = done(list_devices()).devices;
    std::erase_if(all, [](const pinna_device& device) { return device.index < 0; });
    return all;
  }

 private:
  void note(const pinna_event& event, Ending& ending) {
    CHECK(ending.type == 0);
    const auto* values = static_cast<const float*>(event.frames.items);
    ending.values.insert(ending.values.end(), values,
                         values + event.frames.count * event.frames.stride / sizeof(float));
    if (!is_final(event)) return;
    ending.place = ++ended_;
    ending.type = event.type;
    ending.status = event.status;
    ending.message = event.text;
    ending.devices.assign(devices(event).begin(), devices(event).end());
  }

  std::map<pinna_job, Ending> endings_;
  int ended_ = 0;
};

}  // namespace pinna::test
