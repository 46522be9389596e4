// A stream's backlog costs neither the thread that opens the stream nor the thread that pushes to it.
#include <sys/resource.h>
#include <unistd.h>

#include "embedding/host/host_app.h"
#include "pipelines/live/input.h"

namespace pinna::test {
namespace {

// Page faults measure the work of committing memory, and unlike time they do not depend on the machine's load.
int64_t page_faults_of_this_thread() {
  rusage usage{};
  getrusage(RUSAGE_THREAD, &usage);
  return usage.ru_minflt;
}

int64_t resident_bytes() {
  int64_t all_pages = 0;
  int64_t resident_pages = 0;
  std::ifstream("/proc/self/statm") >> all_pages >> resident_pages;
  return resident_pages * sysconf(_SC_PAGESIZE);
}

TEST_CASE("opening a stream does not touch a backlog of 1 GiB") {
  HostApp app;
  REQUIRE(app.finish(app.tiny.job).status == PINNA_OK);
  api::StreamOptions options;
  options.backlog_ms = (1 << 28) / 16;
  const int64_t before = resident_bytes();
  const pinna_job stream = app.engine.open_stream(app.tiny.model, options);
  CHECK(resident_bytes() - before < 1 << 27);
  CHECK(app.engine.finish_stream(stream) == PINNA_OK);
  CHECK(app.finish(stream).status == PINNA_OK);
}

TEST_CASE("the reader takes a large backlog's page faults, not the writer") {
  constexpr int rate = 48000;
  constexpr int channels = 2;
  constexpr int block_frames = rate / 4;
  LiveInput input(rate, channels, 600'000);
  const std::vector<float> pushed(size_t{block_frames} * channels, 0.25F);
  LiveInput::Block block;
  int64_t writer_faults = 0;
  // A minute of audio fills 5,600 pages of 4 KiB.
  for (int blocks = 0; blocks < 4 * 60; ++blocks) {
    const int64_t before = page_faults_of_this_thread();
    input.push(pushed.data(), block_frames);
    writer_faults += page_faults_of_this_thread() - before;
    input.take(block);
    REQUIRE(block.samples == pushed);
  }
  CHECK(writer_faults < 50);
}

}  // namespace
}  // namespace pinna::test
