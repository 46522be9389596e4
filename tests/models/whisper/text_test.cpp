// Tokens, languages and word times. Expected ids and times are openai/whisper's.
#include "core/text.h"

#include <cmath>
#include <numeric>

#include "decoding/attention_alignment.h"
#include "models/whisper/checkpoint.h"
#include "models/whisper/languages.h"
#include "models/whisper/tokenizer.h"
#include "models/whisper/word_times.h"
#include "support/refusal.h"
#include "support/test_data.h"

namespace pinna::test {
namespace {

using namespace whisper;
using Ids = std::vector<int32_t>;
using Times = std::vector<int64_t>;

const Tokenizer& tokenizer() {
  static const Tokenizer tiny(open_checkpoint(tiny_model()).tokens, multilingual_vocabulary);
  return tiny;
}

TEST_CASE("invalid bytes become replacement characters") {
  CHECK(valid_utf8("é 語 🙂") == "é 語 🙂");
  CHECK(valid_utf8("a\xE8\xAA b\x80\x80 \xFF\xF0\x9F") == "a� b�� ��");
  CHECK(unfinished_utf8("語") == 0);
  CHECK(unfinished_utf8("a\xF0\x9F\x99") == 3);
  CHECK(unfinished_utf8("a\x99") == 0);
  CHECK(trim(" \ta b\r\n") == "a b");
  CHECK(trim("  ").empty());
}

TEST_CASE("special ids follow from the vocabulary's size") {
  const auto ids = [](int vocabulary) {
    const SpecialTokens special(vocabulary);
    return Ids{special.end_of_text, special.start_of_transcript, special.languages,
               special.translate,   special.no_speech,           special.first_timestamp};
  };
  CHECK(ids(51864) == Ids{50256, 50257, 1, 50357, 50361, 50363});
  CHECK(ids(51865) == Ids{50257, 50258, 99, 50358, 50362, 50364});
  CHECK(ids(51866) == Ids{50257, 50258, 100, 50359, 50363, 50365});
}

TEST_CASE("text is encoded by merging, and decodes to itself") {
  const std::pair<std::string, Ids> cases[] = {
      {"", {}},
      {" Hello, world!", {2425, 11, 1002, 0}},
      {"I'll say it's  1,234.50\n\n", {40, 603, 584, 309, 311, 220, 502, 11, 9356, 19, 13, 2803, 198, 198}},
      {" Kubernetes naïveté", {23145, 1667, 15487, 9771, 526}},
      {" 今日は晴れ🙂", {220, 43791, 5094, 112, 4132, 4222, 247, 224}},
      {"<|endoftext|>", {27, 91, 3999, 844, 3828, 91, 29}},
      {"aaaaaaa", {16425, 22714}}};
  for (const auto& [text, ids] : cases) {
    CHECK(tokenizer().encode(text) == ids);
    CHECK(tokenizer().decode(ids) == text);
  }
  const std::string long_word(100'000, 'a');
  CHECK(tokenizer().decode(tokenizer().encode(long_word)) == long_word);
  CHECK(tokenizer().decode(Ids{50364, 2425, 5094, 50257}) == " Hello�");
  check_refused([] { tokenizer().encode("caf\xE9"); }, ErrorCode::invalid_argument, {"UTF-8"});
}

TEST_CASE("the non-speech tokens are those that the model's folder lists") {
  Ids listed = *open_checkpoint(tiny_model()).suppressed;
  std::erase_if(listed, [](int32_t id) { return !tokenizer().special().is_text(id); });
  CHECK(tokenizer().non_speech_tokens() == listed);
  CHECK(std::accumulate(listed.begin(), listed.end(), 0) == 826094);
}

TEST_CASE("a language is found by its code, name or alias") {
  CHECK(languages().size() == 100);
  CHECK(find_language("en", 1) == english);
  CHECK(find_language(" German", 99) == 2);
  CHECK(find_language("Mandarin", 99) == 1);
  CHECK(find_language("haw", 99) == 93);
  CHECK(find_language("yue", 100) == 99);
  check_refused([] { find_language("yue", 99); }, ErrorCode::invalid_argument, {"\"yue\""});
  check_refused([] { find_language("de", 1); }, ErrorCode::invalid_argument, {"English only"});
  check_refused([] { find_language("klingon", 100); }, ErrorCode::invalid_argument, {"\"klingon\""});
}

// Between two timestamps. Token i has the probability i / 16.
Segment segment_of(const std::string& text, int64_t from_ms, int64_t to_ms) {
  Ids ids = tokenizer().encode(text);
  ids.insert(ids.begin(), tokenizer().special().first_timestamp);
  ids.push_back(tokenizer().special().first_timestamp + 1);
  std::vector<float> probabilities(ids.size());
  for (size_t i = 0; i < ids.size(); ++i) probabilities[i] = static_cast<float>(i) / 16;
  return make_segment(tokenizer(), ids, probabilities, from_ms, to_ms);
}

template <class Part>
std::string listing(const std::vector<Part>& parts) {
  std::string text;
  for (const Part& part : parts) text += concat(part.text, "|", part.from_ms, "-", part.to_ms, ";");
  return text;
}

TEST_CASE("a character that spans tokens is in the last of them") {
  const Segment segment = segment_of(" 我鑫", 0, 5);
  CHECK(segment.text == " 我鑫");
  CHECK(listing(segment.tokens) == "|0-5; 我|0-5;|0-5;|0-5;鑫|0-5;|0-5;");
  CHECK((segment.tokens.front().special && !segment.tokens[2].special));
  const Segment broken_off = make_segment(tokenizer(), Ids{165, 239, 50400}, std::vector<float>(3), 0, 5);
  CHECK(listing(broken_off.tokens) == "|0-5;�|0-5;|0-5;");
}

TEST_CASE("tokens are aligned as in the reference") {
  constexpr int heads = 2, rows = 12, keys = 60, stride = 64;
  std::vector<float> values(heads * rows * stride, NAN);
  for (int head = 0; head < heads; ++head) {
    for (int row = 0; row < rows; ++row) {
      for (int key = 0; key < keys; ++key) {
        const int noise = (head * 31 + row * 17 + key * key * 7) % 23;
        values[(head * rows + row) * stride + key] = noise / 8.0F - std::abs(key - row * row * 0.5F) / 4;
      }
    }
  }
  ThreadPool helpers;
  const auto align = [&](int heard_keys, size_t threads) {
    std::vector<float> scores = values;
    return align_tokens({scores.data(), heads, rows, 3, heard_keys, rows * stride, stride}, whisper::position_ms,
                        helpers, threads);
  };
  for (const size_t threads : {1, 2}) CHECK(align(keys, threads) == Times{0, 140, 220, 320, 420, 560, 740, 900});

  // A last window may be a few frames long, and damaged weights may give scores that are not numbers.
  for (const int few : {0, 1, 2, 3, 4, 7, stride}) {
    const Times starts = align(few, 1);
    CHECK(starts.size() == 8);
    CHECK(std::is_sorted(starts.begin(), starts.end()));
    CHECK(starts.back() <= few * position_ms);
  }
}

TEST_CASE("punctuation joins the word that it belongs to, which keeps its times") {
  Segment segment = segment_of(" He said, \"well-known\" (yes", 30'000, 31'100);
  const Times starts = {0, 100, 200, 300, 400, 500, 600, 700, 800, 900, 1000};
  add_word_times(tokenizer(), {.token_starts_ms = starts, .window_start_ms = 30'000}, {&segment, 1});
  CHECK(listing(segment.words) ==
        " He|30000-30100; said,|30100-30200; \"well|30300-30500;-known\"|30500-30700; (yes|30800-31000;");
  CHECK(segment.words[1].probability == 2.0F / 16);
  CHECK(segment.words[2].probability == 4.5F / 16);
  CHECK(segment.to_ms == 31'000);
  CHECK(listing(segment.tokens).starts_with("|30000-30000; He|30000-30100; said|30100-30200;,|30200-30200;"));
}

TEST_CASE("a language without spaces has a word for each whole character") {
  Segment segment = segment_of(" 我爱鑫。", 0, 600);
  const Times starts = {0, 100, 200, 300, 400, 500, 600};
  add_word_times(tokenizer(), {.token_starts_ms = starts, .language = find_language("zh", 99)}, {&segment, 1});
  CHECK(listing(segment.words) == " 我|0-100;爱|100-200;鑫。|200-500;");
}

TEST_CASE("pauses are cut from the words at the edges of segments") {
  Segment segments[] = {segment_of(" One two three.", 5000, 5800), segment_of(" Four five six", 9000, 9600)};
  const Times starts = {0, 5200, 5400, 5600, 5800, 9200, 9400, 20'000};
  add_word_times(tokenizer(), {.token_starts_ms = starts}, segments);
  CHECK(listing(segments[0].words) == " One|4800-5200; two|5200-5400; three.|5400-5600;");
  CHECK(listing(segments[1].words) == " Four|8800-9200; five|9200-9400; six|9400-9600;");
  CHECK((segments[0].from_ms == 4800 && segments[1].from_ms == 8800 && segments[1].to_ms == 9600));

  keep_in_order(segments[1], 9000, 9300);
  CHECK(listing(segments[1].words) == " Four|9000-9200; five|9200-9300; six|9300-9300;");
  CHECK((segments[1].tokens.front().from_ms == 9000 && segments[1].tokens.back().to_ms == 9300));
}

TEST_CASE("a word never crosses into the next segment") {
  Segment segments[] = {segment_of(" well", 0, 100), segment_of("", 100, 100), segment_of("known", 100, 200)};
  const Times starts = {0, 100, 200};
  add_word_times(tokenizer(), {.token_starts_ms = starts}, segments);
  CHECK(listing(segments[0].words) + listing(segments[2].words) == " well|0-100;known|100-200;");
  CHECK(segments[1].words.empty());
}

}  // namespace
}  // namespace pinna::test
