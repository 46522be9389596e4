// An engine that a child inherits through fork() fails its calls by name, and never hangs.
#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>
#include <functional>

#include "embedding/host/host_app.h"
#include "pinna/ops.h"

namespace pinna::test {
namespace {

// The child cannot report to doctest, so it prints a failed expectation and exits with status 1.
void expect(bool holds, const char* what) {
  if (holds) return;
  std::fprintf(stderr, "in the child, this does not hold: %s\n", what);
  _exit(1);
}

// Runs `work` in a forked child, and returns the child's wait status, which is 0 for success. An alarm ends a hang.
int status_of_child(const std::function<void()>& work) {
  constexpr unsigned patience_seconds = 120;
  const pid_t child = fork();
  if (child == 0) {
    alarm(patience_seconds);
    work();
    _exit(0);
  }
  int status = -1;
  waitpid(child, &status, 0);
  return status;
}

bool names_the_fork(const pinna_event* event, pinna_job job) {
  return event != nullptr && event->job == job && event->type == PINNA_EVENT_FAILED &&
         event->status == PINNA_ERROR_FORKED && std::string(event->text).find("fork") != std::string::npos;
}

TEST_CASE("an inherited engine fails its jobs and calls, and the parent's goes on") {
  int wakes_in_child = 0;
  struct Waker {
    pid_t parent;
    int* wakes;
  } waker{getpid(), &wakes_in_child};
  api::EngineOptions options;
  options.user = &waker;
  options.wake = [](void* user) {
    const Waker& given = *static_cast<Waker*>(user);
    if (getpid() != given.parent) ++*given.wakes;
  };
  HostApp app(options);
  api::Engine& engine = app.engine;
  REQUIRE(app.finish(app.tiny.job).status == PINNA_OK);
  const std::vector<float> samples = spoken_command();
  const pinna_job stream = engine.open_stream(app.tiny.model);
  const pinna_job running = app.start(samples);

  const auto use_inherited_engine = [&] {
    expect(names_the_fork(engine.wait(), stream), "the open stream fails");
    expect(names_the_fork(engine.poll(), running), "the running job fails");
    expect(engine.poll() == nullptr && engine.wait(INT32_MAX) == nullptr, "each job has one final event");
    expect(names_the_fork(engine.wait(), 0), "a wait without a timeout returns");

    const pinna_job first = app.start(samples);
    const pinna_job second = engine.list_devices();
    expect(first != 0 && second != first && wakes_in_child == 1, "new jobs have handles, and wake the app");
    expect(names_the_fork(engine.wait(), first) && names_the_fork(engine.wait(), second), "new jobs fail");

    expect(engine.push(stream, samples.data(), 1) == PINNA_ERROR_FORKED, "a push fails");
    expect(engine.finish_stream(stream) == PINNA_ERROR_FORKED, "a request to a stream fails");
    expect(engine.describe_model(app.tiny.model) == nullptr, "the model is not described");
    engine.cancel(running);
    engine.unload_model(app.tiny.model);
    pinna_release(engine.get(), app.tiny.model);
    pinna_engine_destroy(engine.get());
  };
  CHECK(status_of_child(use_inherited_engine) == 0);
  CHECK(app.finish(running).text.find(" forward ") != std::string::npos);
}

TEST_CASE("a new engine works in the child") {
  const std::vector<float> samples = spoken_command();
  HostApp app;
  const JobResult expected = app.finish(app.start(samples));
  REQUIRE(expected.status == PINNA_OK);
  const auto use_new_engine = [&] {
    HostApp fresh;
    expect(fresh.finish(fresh.start(samples)) == expected, "the text is the parent's");
  };
  CHECK(status_of_child(use_new_engine) == 0);
}

}  // namespace
}  // namespace pinna::test
