#include <doctest/doctest.h>

#include <future>
#include <thread>

#include "pipelines/live/budget.h"
#include "pipelines/live/stream.h"
#include "pipelines/scripted_recogniser.h"

namespace pinna::test {
namespace {

using Kind = StreamRequest::Kind;
using namespace std::chrono_literals;

// Runs a stream without a VAD, on a thread of its own.
class RunningStream {
 public:
  RunningStream(ScriptedRecogniser& recogniser, LiveInput& input, const StreamOptions& options)
      : thread_([&, options, this](const std::stop_token& stop) {
          log_.report(run_stream(recogniser, input, options, {.use_vad = false}, log_, stop));
        }) {}

  // Waits for the stream to finish.
  std::vector<Event> events() {
    thread_.join();
    return log_.events;
  }

 private:
  EventLog log_;
  std::jthread thread_;
};

void push_ms(LiveInput& input, int64_t from_ms, int64_t to_ms) {
  const std::vector<float> samples = numbered_samples(samples_from_ms(from_ms), samples_from_ms(to_ms));
  REQUIRE(input.push(samples.data(), std::ssize(samples)));
}

TEST_CASE("the ring wraps around, and tells which frames were overwritten") {
  RingBuffer ring(4, 2);
  std::vector<float> out;
  ring.write(numbered_samples(0, 6).data(), 3);
  CHECK(ring.read(1, 3, out) == 1);
  CHECK(out == numbered_samples(2, 6));
  ring.write(numbered_samples(6, 24).data(), 9);
  CHECK(ring.read(3, 12, out) == 8);
  CHECK(out == numbered_samples(16, 24));
  CHECK(ring.read(3, 5, out) == 5);
  CHECK(out.empty());
}

TEST_CASE("a reader that races the writer gets every frame right, or is told that it is lost") {
  constexpr int64_t total = 1 << 20;
  RingBuffer ring(256, 1);
  const std::jthread writer([&] {
    for (int64_t at = 0; at < total; at += 64) ring.write(numbered_samples(at, at + 64).data(), 64);
  });
  std::vector<float> out;
  int wrong = 0;
  for (int64_t at = 0, to = 0; at < total; at = to) {
    to = ring.written();
    const int64_t first = ring.read(at, to, out);
    wrong += out == numbered_samples(first, to) ? 0 : 1;
  }
  CHECK(wrong == 0);
}

TEST_CASE("the table finds a stream from its publication until its entry goes") {
  StreamTable table;
  LiveInput input(16000, 1, 100);
  {
    StreamTable::Entry entry(table, input);
    CHECK(StreamTable::Visit(table, 0).input() == nullptr);
    entry.publish(7);
    CHECK(StreamTable::Visit(table, 7).input() == &input);
    CHECK(StreamTable::Visit(table, 8).input() == nullptr);
  }
  CHECK(StreamTable::Visit(table, 7).input() == nullptr);
}

TEST_CASE("past the backlog the oldest audio is dropped, and the timeline goes on") {
  ScriptedRecogniser recogniser(steady_speech(0, 9000));
  LiveInput input(16000, 1, 3000);
  push_ms(input, 0, 9000);
  input.request({Kind::finish});
  CHECK(!input.push(nullptr, 0));

  const std::vector<Event> events = RunningStream(recogniser, input, {}).events();
  CHECK(events.front().type == EventType::dropped);
  CHECK(events.front().content.from_ms == 0);
  CHECK(events.front().content.to_ms == 7500);
  CHECK(final_text(events) == recogniser.text(7500, 9000));
  CHECK(events.back().content.to_ms == 9000);
}

TEST_CASE("audio that is waiting after a loss can be dropped in its turn") {
  LiveInput input(16000, 1, 3000);
  LiveInput::Block block;
  push_ms(input, 0, 9000);
  input.take(block);
  push_ms(input, 9000, 12000);
  input.take(block);
  CHECK(ms_from_samples(block.lost_from) == 7750);
  CHECK(ms_from_samples(block.from) == 10500);
}

TEST_CASE("events name their list of commands, and a list that is refused leaves the one before it") {
  ScriptedRecogniser recogniser(steady_speech(0, 3000));
  LiveInput input(16000, 1, 30000);
  input.request({Kind::set_commands, {.phrases = {"stop"}}});
  input.request({Kind::set_commands, {.phrases = {"?"}}});
  push_ms(input, 0, 1000);
  input.request({Kind::end_utterance});
  input.request({Kind::end_utterance});
  input.request({Kind::set_commands, {.phrases = {"go"}}});
  push_ms(input, 1000, 2000);
  input.request({Kind::finish});

  const std::vector<Event> events = RunningStream(recogniser, input, {}).events();
  CHECK(events.front().type == EventType::warning);
  CHECK(events.front().error == ErrorCode::invalid_argument);
  CHECK(events.front().command_list == 2);
  CHECK(of_type(events, EventType::command).at(0).command_list == 1);
  CHECK(of_type(events, EventType::command).at(1).command_list == 3);
  CHECK(of_type(events, EventType::utterance_done).size() == 3);
}

TEST_CASE("requests take effect at their place in the audio, and a stream that is behind makes no tentative pass") {
  ScriptedRecogniser recogniser(steady_speech(0, 6000));
  LiveInput input(16000, 1, 30000);
  push_ms(input, 0, 3000);
  input.request({Kind::end_utterance});
  input.request({Kind::set_commands, {.phrases = {"stop"}}});
  push_ms(input, 3000, 6000);
  input.request({Kind::finish});

  const std::vector<Event> events = RunningStream(recogniser, input, {}).events();
  CHECK(final_text(events) == recogniser.text(0, 3000));
  REQUIRE(of_type(events, EventType::command).size() == 1);
  CHECK(of_type(events, EventType::command)[0].content.from_ms == 3000);
  CHECK(recogniser.passes == 2);
}

TEST_CASE("ending an utterance breaks off a tentative pass") {
  ScriptedRecogniser recogniser(steady_speech(0, 3000));
  std::promise<void> begun;
  recogniser.during_pass = [&](const std::stop_token& stop) {
    if (recogniser.passes > 1) return;
    begun.set_value();
    while (!stop.stop_requested()) std::this_thread::sleep_for(1ms);
    check_cancelled(stop);
  };
  LiveInput input(16000, 1, 30000);
  push_ms(input, 0, 3000);
  RunningStream stream(recogniser, input, {});
  begun.get_future().wait();
  input.request({Kind::finish});
  CHECK(final_text(stream.events()) == recogniser.text(0, 3000));
}

TEST_CASE("a tentative pass is broken off before the backlog is full") {
  ScriptedRecogniser recogniser(steady_speech(0, 1800));
  LiveInput input(16000, 1, 1000);
  recogniser.during_pass = [&](const std::stop_token& stop) {
    if (recogniser.passes > 1) return;
    push_ms(input, 900, 1800);
    while (!stop.stop_requested()) std::this_thread::sleep_for(1ms);
    input.request({Kind::finish});
    check_cancelled(stop);
  };
  push_ms(input, 0, 900);
  CHECK(final_text(RunningStream(recogniser, input, {}).events()) == recogniser.text(0, 1800));
}

TEST_CASE("the pass that a loss forces causes no second loss") {
  ScriptedRecogniser recogniser(steady_speech(0, 6000));
  LiveInput input(16000, 1, 1000);
  recogniser.during_pass = [&](const std::stop_token&) {
    if (recogniser.passes == 1) push_ms(input, 900, 3000);
    if (recogniser.passes != 2) return;
    push_ms(input, 3000, 6000);
    input.request({Kind::finish});
  };
  push_ms(input, 0, 900);
  // The first pass is tentative. It ends short of the last samples, so the loss forces a second.
  const std::vector<Event> dropped = of_type(RunningStream(recogniser, input, {}).events(), EventType::dropped);
  REQUIRE(dropped.size() == 1);
  CHECK(dropped[0].content.from_ms == 900);
  CHECK(dropped[0].content.to_ms == 5500);
}

TEST_CASE("final text does not wait for the rest that a tentative pass has earned") {
  const Budget::Clock::time_point start(1h);
  Budget budget(0.125F);
  budget.charge_speculative_work(start, start + 1s);
  CHECK(budget.next_needed_work() < start);
  budget.charge_needed_work(start + 1s, start + 2s);
  CHECK(budget.next_needed_work() == start + 7s);
  CHECK(budget.next_speculative_work() > start + 15s);
}

TEST_CASE("with a budget, a pass is followed by a rest") {
  ScriptedRecogniser recogniser(steady_speech(0, 3000));
  LiveInput input(16000, 1, 30000);
  std::vector<std::chrono::steady_clock::time_point> starts;
  recogniser.during_pass = [&](const std::stop_token&) {
    starts.push_back(std::chrono::steady_clock::now());
    std::this_thread::sleep_for(20ms);
    if (recogniser.passes == 1) push_ms(input, 1000, 2000);
    if (recogniser.passes == 2) input.request({Kind::finish});
  };
  push_ms(input, 0, 1000);
  RunningStream(recogniser, input, {.budget = 0.1F}).events();
  CHECK(starts.at(1) - starts.at(0) >= 150ms);
}

}  // namespace
}  // namespace pinna::test
