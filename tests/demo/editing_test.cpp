// These tests cover the edits of a transcript, their undo history, and the rules of a cue.
#include "demo/app/state/editing.h"

#include <doctest/doctest.h>

#include <algorithm>
#include <random>

#include "cli/common/cues.h"
#include "cli/common/text.h"
#include "cli/common/writers.h"
#include "demo/app/state/text_editor.h"
#include "demo/app/state/text_units.h"

namespace pinna::demo {
namespace {

struct TwoSegments {
  TwoSegments() {
    document.info.duration_ms = 10000;
    transcript.add(
        {.text = " The cat sat down.",
         .from_ms = 1000,
         .to_ms = 3000,
         .words = {{" The", 1000, 1200}, {" cat", 1200, 1700, 0.25F}, {" sat", 1800, 2200}, {" down.", 2200, 3000}}});
    transcript.add({.text = " Кошка села. CAT", .from_ms = 5000, .to_ms = 8000, .language = "ru"});
  }

  void correct(size_t index, const std::string& text) {
    begin_draft(document, index);
    document.draft->text = text;
    commit_draft(document);
  }

  void retime(size_t index, const std::string& from, const std::string& to) {
    begin_draft(document, index);
    document.draft->from = from;
    document.draft->to = to;
    commit_draft(document);
  }

  std::string timed_words(size_t index) const {
    std::string text;
    for (const Word& word : transcript[index].words) text += word.text + "@" + std::to_string(word.from_ms);
    return text;
  }

  std::string cues() const {
    std::string text;
    for (const auto& cue : transcript.segments())
      text += std::to_string(cue->from_ms) + "-" + std::to_string(cue->to_ms) + cue->text + "|";
    return text;
  }

  std::string json() const { return format_transcript(Format::full_json, {}, copy_of(transcript.segments())); }

  Document document;
  EditableTranscript& transcript = document.transcript;
};

TEST_CASE_FIXTURE(TwoSegments, "a correction keeps the times of the words around it") {
  correct(0, "The cat sat down. ");
  CHECK_FALSE(document.has_corrections());
  correct(0, "The old cats sat down.");
  CHECK(timed_words(0) == " The@1000 old@1200 cats@1450 sat@1800 down.@2200");
  CHECK(transcript[0].words[2].probability == 1);
  correct(0, "Then down.");
  CHECK(timed_words(0) == " Then@1000 down.@2200");
  correct(0, " ");
  CHECK(timed_words(0) == " Кошка@5000 села.@6000 CAT@7000");
}

TEST_CASE_FIXTURE(TwoSegments, "a line break moves no word, and reaches the subtitles") {
  correct(0, "The cat \n\n sat down.");
  CHECK(timed_words(0) == " The@1000 cat@1200\nsat@1800 down.@2200");
  CHECK(format_transcript(Format::srt, {}, {transcript[0]}).ends_with("\nThe cat\nsat down.\n\n"));
  transcript.search("cat sat");
  CHECK(transcript.matches().size() == 1);
}

TEST_CASE("text without spaces is split by character, and punctuation stays with it") {
  CHECK(split_words("東京 is 한국어だ") == std::vector<std::string>{"東", "京", " is", " 한국어", "だ"});
  CHECK(split_words("「𠮷野」。\n- Yes") == std::vector<std::string>{"「𠮷", "野」。", "\n- Yes"});
}

TEST_CASE_FIXTURE(TwoSegments, "a segment is split at the caret or the playhead, and merged again") {
  SUBCASE("at the caret") {
    begin_draft(document, 0);
    document.draft->caret = std::string_view("The cat ").size();
    split_segment(document, 0);
  }
  SUBCASE("at the playhead") { split_segment(document, 2000); }
  CHECK(cues() == "1000-1700 The cat|1800-3000 sat down.|5000-8000 Кошка села. CAT|");
  merge_with_next(document, 1000);
  CHECK(cues() == "1000-3000 The cat sat down.|5000-8000 Кошка села. CAT|");
  CHECK(timed_words(0) == " The@1000 cat@1200 sat@1800 down.@2200");
  split_segment(document, 1000);
  CHECK(transcript.size() == 2);
}

TEST_CASE_FIXTURE(TwoSegments, "a split at the caret cuts no character of a text with stray blanks") {
  transcript.clear();
  transcript.add({.text = "今日は \n晴れです。", .from_ms = 0, .to_ms = 2000});
  begin_draft(document, 0);
  document.draft->caret = std::string_view("今日は\n晴れ").size();
  split_segment(document, 0);
  REQUIRE(transcript.size() == 2);
  CHECK(transcript[0].text == "今日は\n晴れ");
  CHECK(transcript[1].text == "です。");
}

TEST_CASE_FIXTURE(TwoSegments, "Japanese is merged without a space") {
  correct(0, "今日は");
  correct(1, "晴れです。");
  merge_with_next(document, 0);
  CHECK(cues() == "1000-8000 今日は晴れです。|");
}

TEST_CASE("times are read to the millisecond") {
  CHECK(parse_time("01:02:03.456") == 3723456);
  CHECK(parse_time(" 2:03,4") == 123400);
  CHECK(parse_time("75") == 75000);
  for (const char* bad : {"", "1:60", "1.2345", "-1", "1::2", "1:2:3:4", "1.2.3", "ten", "1.5:00", "999999:00:00"})
    CHECK_FALSE(parse_time(bad));
}

TEST_CASE_FIXTURE(TwoSegments, "typed times move a cue and its words, and bad ones cost no text") {
  retime(1, "6.001", "0:07,501");
  CHECK(cues().ends_with("|6001-7501 Кошка села. CAT|"));
  CHECK(timed_words(1) == " Кошка@6001 села.@6501 CAT@7001");
  for (const auto& [from, to] : {std::pair("3", "2"), std::pair("soon", "2"), std::pair("7", "9")}) {
    document.warning.clear();
    begin_draft(document, 0);
    *document.draft = {0, from, from, to};
    commit_draft(document);
    CHECK(cues().starts_with(std::string("1000-3000 ") + from));
    CHECK(document.warning.starts_with("the times were left as they were"));
  }
}

TEST_CASE_FIXTURE(TwoSegments, "a dragged edge pushes its neighbour, but never through it") {
  move_edge(document, {0, false}, 5500);
  CHECK(cues() == "1000-5500 The cat sat down.|5500-8000 Кошка села. CAT|");
  move_edge(document, {1, true}, 0);
  CHECK(cues() == "1000-1100 The cat sat down.|1100-8000 Кошка села. CAT|");
  move_edge(document, {1, false}, 99000);
  CHECK(transcript[1].to_ms == 10000);
}

TEST_CASE_FIXTURE(TwoSegments, "a segment is added only in a gap") {
  CHECK(insert_segment(document, 2000) == 1);
  CHECK(cues() == "1000-3000 The cat sat down.|3000-5000 …|5000-8000 Кошка села. CAT|");
  CHECK_FALSE(insert_segment(document, 2000));
}

TEST_CASE_FIXTURE(TwoSegments, "search ignores case, and all its matches are replaced in one step") {
  transcript.search("кошка");
  REQUIRE(transcript.matches().size() == 1);
  CHECK(transcript.matches()[0].from == 1);
  transcript.search("At");
  REQUIRE(transcript.matches().size() == 3);
  transcript.replace_matches(std::vector(transcript.matches()), "ow");
  CHECK(timed_words(0) == " The@1000 cow@1200 sow@1800 down.@2200");
  CHECK(transcript[1].text == " Кошка села. Cow");
  CHECK(transcript.matches().empty());
  CHECK(transcript.undo() == 0);
  CHECK(transcript.matches().size() == 3);
  CHECK_FALSE(transcript.can_undo());
}

TEST_CASE_FIXTURE(TwoSegments, "undo leaves the text that a job has added since") {
  split_segment(document, 2000);
  transcript.add({.text = " Later.", .from_ms = 9000, .to_ms = 9500});
  transcript.undo();
  CHECK(cues() == "1000-3000 The cat sat down.|5000-8000 Кошка села. CAT|9000-9500 Later.|");
}

TEST_CASE_FIXTURE(TwoSegments, "the playhead finds its word, and in a pause the segment before it") {
  CHECK_FALSE(transcript.word_at(999));
  CHECK(transcript.word_at(1200) == WordPlace{0, 1});
  CHECK_FALSE(transcript.word_at(4500));
  CHECK(transcript.word_at(7999) == WordPlace{1, 2});
  CHECK(transcript.segment_at(0) == 0);
  CHECK(transcript.segment_at(4999) == 0);
  CHECK(transcript.segment_at(5000) == 1);
  CHECK(transcript.segment_at(20000) == 1);
  CHECK_FALSE(transcript.segment_during(3000));
}

TEST_CASE_FIXTURE(TwoSegments, "speakers are renamed throughout, and a segment can change its speaker") {
  transcript.clear();
  for (const int64_t ms : {0, 1000, 2000})
    transcript.add({.text = " Yes.", .from_ms = ms, .to_ms = ms + 900, .speaker = ms == 1000 ? "1" : "0"});
  rename_speaker(document, "0", " Ada ");
  CHECK(transcript.speakers() == std::vector<std::string>{"Ada", "1"});
  CHECK(transcript[2].speaker == "Ada");
  begin_draft(document, 1);
  give_to_next_speaker(document);
  CHECK(transcript.speakers() == std::vector<std::string>{"Ada"});
  transcript.undo();
  transcript.undo();
  CHECK(transcript.speakers() == std::vector<std::string>{"0", "1"});
}

TEST_CASE_FIXTURE(TwoSegments, "random edits keep the order and the words, and can all be undone and redone") {
  std::mt19937 random(24);
  const std::vector<std::string> texts{"a b c d e f", "東京に\n行く。", "self-made  man", "- Hi.\n- Ho.", "", "x"};
  const std::string original = json();
  for (int step = 0; step < 1500; ++step) {
    const int64_t ms = random() % 10000;
    const size_t index = transcript.segment_at(ms);
    switch (transcript.empty() ? 0 : random() % 7) {
      case 0: insert_segment(document, ms); break;
      case 1: split_segment(document, ms); break;
      case 2: merge_with_next(document, ms); break;
      case 3: correct(index, texts[random() % texts.size()]); break;
      case 4: retime(index, timestamp(ms), timestamp(random() % 10000)); break;
      case 5: move_edge(document, {index, random() % 2 == 0}, random() % 10000); break;
      default:
        begin_draft(document, index);
        const std::vector<size_t> carets = grapheme_offsets(document.draft->text);
        document.draft->caret = carets[random() % carets.size()];
        split_segment(document, 0);
    }
    const auto is_sound = [](const auto& segment) {
      std::string joined;
      for (const Word& word : segment->words) joined += word.text;
      return joined == segment->text && segment->from_ms <= segment->to_ms;
    };
    REQUIRE(std::ranges::is_sorted(transcript.segments(), {}, &Segment::from_ms));
    REQUIRE(std::ranges::all_of(transcript.segments(), is_sound));
  }
  const std::string edited = json();
  while (transcript.undo()) continue;
  CHECK(json() == original);
  while (transcript.redo()) continue;
  CHECK(json() == edited);
}

TEST_CASE("each rule that a cue breaks is named") {
  const auto faults = [](const std::string& text, int64_t to_ms, int64_t next_ms = 20000) {
    return CueFaults(CueSize(text), {0, to_ms}, next_ms, {}).description();
  };
  CHECK(faults(" " + std::string(42, 'a') + "\nb", 7000, 7000).empty());
  CHECK(faults(std::string(43, 'a'), 7100) == "A line of 43 characters, lasts 7.1 s");
  CHECK(faults("一二三四五六七八九十一二三四五六七", 2000) == "A line of 17 characters");
  CHECK(faults("a\nb\nc", 829, 800) == "3 lines, only 829 ms, overlaps the next");
  CHECK(faults(std::string(21, 'a'), 1000) == "21 characters a second");
}

TEST_CASE("the library's cues keep the app's rules where the speech leaves room") {
  const std::vector<Segment> speech{
      {.text = " Yes.", .from_ms = 0, .to_ms = 200},
      {.text = " This is said much faster than anyone could read it here.", .from_ms = 4000, .to_ms = 5000},
      {.text = "今日はとても良い天気なので、みんなで公園に行きましょう。", .from_ms = 12000, .to_ms = 16000}};
  EditableTranscript cues;
  for (const Segment& cue : to_cues(speech, CueLimits().options())) cues.add(cue);
  REQUIRE(cues.size() >= 3);
  for (size_t index = 0; index < cues.size(); ++index) CHECK(cues.faults(index, {}).description() == "");
}

TEST_CASE("a field's caret steps over whole graphemes, and typing is undone by the word") {
  std::string text = "कि 👨‍👩‍👧";
  TextEditor editor;
  editor.follow(text);
  editor.erase(text, -1, false);
  CHECK(text == "कि ");
  for (const char* typed : {"a", "b", " ", "c", "d"}) editor.insert(text, typed);
  editor.undo(text);
  CHECK(text == "कि ab ");
  editor.erase(text, -1, true);
  CHECK(text == "कि ");
  editor.move_to(0, false);
  CHECK(editor.step(text, 1, false) == std::string_view("कि").size());
  editor.select_word(text);
  editor.insert(text, "x");
  CHECK(text == "x ");
}

}  // namespace
}  // namespace pinna::demo
