// Tests a context's in-order queue: the order of its jobs, their threads, and how a failure poisons later jobs.
#include <algorithm>

#include "api/tensors/open_context.h"

namespace pinna::test {
namespace {

// These are the limits that docs/limits.md states.
constexpr int jobs_at_work = 32;
constexpr int jobs_waiting = 10000;

struct InOrderQueue {
  // Blocks the queue with a run that would take minutes, and returns its job for the test to cancel.
  pinna_job block() {
    const std::vector<pinna_op> minutes_of_work(50000, TensorOp(PINNA_OP_SOFTMAX, ballast, ballast));
    const PendingHandle program = context.record(minutes_of_work.data(), minutes_of_work.size());
    engine.done(program.job);
    return context.run(program);
  }

  void cancel(pinna_job job) {
    engine.cancel(job);
    CHECK(engine.finish(job).type == PINNA_EVENT_CANCELLED);
  }

  pinna_job upload(PendingHandle tensor, const Floats& values) {
    return context.upload(tensor, values.data(), std::ssize(values));
  }
  static TensorOp doubling(PendingHandle from, PendingHandle to) {
    return TensorOp(PINNA_OP_ADD, from, to).with(&pinna_op::y, from);
  }
  void check_poisoned(PendingHandle tensor, const std::string& cause) {
    engine.check_fails(context.download(tensor), cause);
  }

  WaitingEngine engine;
  OpenContext context{engine};
  PendingHandle ballast = context.zeros(2000, 2000);
  PendingHandle x = context.of(4, {1, 2, 3, 4});
  PendingHandle out = context.zeros(4, 1);
};

TEST_CASE_FIXTURE(InOrderQueue, "jobs run and end in the order of the calls, however many wait") {
  const PendingHandle total = context.zeros(1, 1);
  const PendingHandle term = context.zeros(1, 1);
  const PendingHandle add = context.record({TensorOp(PINNA_OP_ADD, total, total).with(&pinna_op::y, term)});
  std::vector<pinna_job> jobs;
  for (int count = 1; count <= 1000; ++count) {
    jobs.push_back(upload(term, {static_cast<float>(count)}));
    jobs.push_back(context.run(add));
  }
  context.release(add);
  CHECK(context.read(total) == Floats{500500});
  CHECK(std::ranges::is_sorted(jobs, {}, [&](pinna_job job) { return engine.done(job).place; }));
}

TEST_CASE_FIXTURE(InOrderQueue, "jobs that wait in one queue hold up no other") {
  block();  // destroying the engine must end it
  for (int count = 0; count < 2 * jobs_at_work; ++count) context.download(x);
  OpenContext other(engine);
  CHECK(other.read(other.of(1, {2})) == Floats{2});
}

TEST_CASE_FIXTURE(InOrderQueue,
                  "running a program that could not be recorded poisons its outputs, and theirs in turn") {
  const PendingHandle wide = context.zeros(4, 2);
  const PendingHandle faulty = context.record({TensorOp(PINNA_OP_SOFTMAX, wide, out)});
  CHECK(context.read(out) == Floats(4));
  context.run(faulty);
  check_poisoned(out, "Softmax: out is f32 [4, 1], but must be [4, 2]");
  CHECK(context.read(wide) == Floats(8));

  const PendingHandle onwards = context.record({doubling(out, x)});
  engine.check_fails(context.run(onwards), "Softmax");
  check_poisoned(x, engine.finish(context.download(out)).message);

  // A program may read what it has itself written again.
  context.run(context.record({doubling(context.of(4, {1, 2, 3, 4}), out), doubling(out, x)}));
  CHECK(context.read(x) == Floats{4, 8, 12, 16});
}

TEST_CASE_FIXTURE(InOrderQueue, "a failed upload poisons its rows in every view, until each is written again") {
  engine.check_fails(upload(context.view(x, 1, 3), {7}), "1 values do not fill a tensor that is f32 [3, 1]");
  check_poisoned(x, "do not fill");
  CHECK(context.read(context.view(x, 0, 1)) == Floats{1});
  CHECK(context.read(context.view(x, 2, 0)).empty());

  upload(context.view(x, 2, 1), {30});
  CHECK(context.read(context.view(x, 2, 1)) == Floats{30});
  check_poisoned(context.view(x, 1, 1), "do not fill");
  check_poisoned(context.view(x, 3, 1), "do not fill");
  upload(context.view(x, 0, 2), {10, 20});
  upload(context.view(x, 3, 1), {40});
  CHECK(context.read(x) == Floats{10, 20, 30, 40});

  engine.check_fails(context.upload(x, nullptr, 4), "null");
  check_poisoned(x, "null");
}

TEST_CASE_FIXTURE(InOrderQueue, "a cancelled job poisons what it was to write from its own place in the queue on") {
  const PendingHandle program = context.record({doubling(x, out)});
  const pinna_job running = block();
  const pinna_job before = context.download(out);
  const pinna_job waiting = context.run(program);
  const PendingHandle never_made = context.zeros(1, 1);
  const pinna_job after = context.download(out);
  cancel(waiting);
  cancel(never_made.job);
  cancel(running);
  CHECK(engine.done(before).values == Floats(4));
  engine.check_fails(after, "cancelled");
  check_poisoned(ballast, "cancelled");
  check_poisoned(never_made, "cancelled");
  context.run(program);
  CHECK(context.read(out) == Floats{2, 4, 6, 8});
}

TEST_CASE_FIXTURE(InOrderQueue, "a run that is refused because too many jobs wait poisons its outputs") {
  const PendingHandle program = context.record({doubling(x, out)});
  const pinna_job running = block();
  pinna_job last = 0;
  for (int count = 0; count < jobs_waiting; ++count) last = context.download(x);
  engine.check_fails(context.run(program), "waiting already", PINNA_ERROR_LIMIT);
  cancel(running);
  engine.finish(last);
  check_poisoned(out, "waiting already");
}

}  // namespace
}  // namespace pinna::test
