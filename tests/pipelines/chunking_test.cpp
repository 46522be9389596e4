// Where chunks are cut and segments are placed, on made-up regions of speech.
#include "pipelines/chunking.h"

#include <doctest/doctest.h>

#include "pipelines/segment_times.h"

namespace pinna::test {
namespace {

using Ranges = std::vector<FrameRange>;

AudioChunk recording(int64_t frames, const Ranges& speech) {
  AudioChunk chunk{{0, frames}};
  for (const FrameRange& region : speech) chunk.add_speech({region});
  chunk.ends_in_pause = true;
  return chunk;
}

// Returns every chunk of at most 30 s, if each is transcribed to its end.
Ranges chunks_of(const AudioChunk& all) {
  const ChunkReader read = [&](int64_t from) { return all.part({from, from + 3000}); };
  Ranges chunks;
  while (const auto chunk = next_speech_chunk(read, chunks.empty() ? 0 : chunks.back().to)) chunks.push_back(*chunk);
  return chunks;
}

TEST_CASE("chunks leave out long silences, and end in pauses") {
  CHECK(chunks_of(recording(10000, {})).empty());
  CHECK(chunks_of(recording(500, {{80, 450}})) == Ranges{{0, 500}});
  CHECK(chunks_of(recording(20000, {{9000, 9300}})) == Ranges{{8950, 9400}});
  CHECK(chunks_of(recording(2000, {{0, 300}, {1500, 1900}})) == Ranges{{0, 400}, {1450, 2000}});
  CHECK(chunks_of(recording(4000, {{0, 2400}, {2460, 2800}, {2820, 4000}})) == Ranges{{0, 2430}, {2430, 4000}});
  CHECK(chunks_of(recording(4000, {{0, 4000}})) == Ranges{{0, 3000}, {3000, 4000}});
}

TEST_CASE("a chunk is halved at the pause nearest to its middle") {
  CHECK(first_half(recording(1000, {{0, 100}, {200, 400}, {500, 800}, {900, 1000}}))->to == 450);
  CHECK(!first_half(recording(1000, {{0, 1000}})));
}

TEST_CASE("isolated speech keeps some silence around it, but none of its neighbours") {
  const AudioChunk chunk = recording(1000, {{0, 100}, {140, 400}, {600, 900}});
  CHECK(FrameRange(isolate(chunk, {140, 400})) == FrameRange{120, 450});
  CHECK(FrameRange(isolate(chunk, {700, 900})) == FrameRange{700, 950});
}

TEST_CASE("a timestamp near a pause is moved into it") {
  const AudioChunk chunk = recording(3000, {{0, 1000}, {1100, 2900}});
  CHECK(snap_to_pause(960, chunk) == 1010);
  CHECK(snap_to_pause(1130, chunk) == 1095);
  CHECK(snap_to_pause(2000, chunk) == 2000);
  CHECK(snap_to_pause(2870, chunk) == 2910);
}

TEST_CASE("text that is placed where nobody spoke is dropped") {
  std::vector<Segment> segments = {
      {" Said.", 0, 2000}, {" Dreamt.", 3000, 4000}, {" ", 0, 1000}, {" Late.", 5000, 6000}};
  drop_unspoken(segments, recording(500, {{10, 180}}));
  REQUIRE(segments.size() == 1);
  CHECK(segments.front().text == " Said.");
}

TEST_CASE("words that stick out of their segment are compressed into it, and keep a duration") {
  Segment segment{.from_ms = 1000, .to_ms = 3000, .words = {{" a", 600, 900}, {" b", 900, 2000}, {" c", 2000, 3200}}};
  squeeze_words_in(segment);
  CHECK(frames_of(segment.words[0]) == FrameRange{100, 115});
  CHECK(frames_of(segment.words[1]) == FrameRange{115, 200});
  CHECK(frames_of(segment.words[2]) == FrameRange{200, 300});
}

}  // namespace
}  // namespace pinna::test
