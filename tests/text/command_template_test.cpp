#include <doctest/doctest.h>

#include "support/refusal.h"
#include "support/word_codec.h"
#include "text/template_index.h"

namespace pinna {
namespace {

constexpr const char* give = "give {amount: 1..999} {item: gold|arrows} to the {target: smith|guard} [please]";

CommandPhrase nearest_phrase(std::string_view text, std::string_view heard) {
  const TextNormaliser normaliser;
  const std::vector<CommandTemplate> templates = parse_command_templates(text);
  const TemplateIndex index(templates, normaliser, [&](std::string_view each) { return normaliser.letters(each); });
  return index.nearest(heard, 1).at(0);
}

TEST_CASE("the nearest phrase has its slots, with numbers in words or digits") {
  const std::vector<SlotValue> slots = {{"amount", "125", 125}, {"item", "arrows"}, {"target", "smith"}};
  for (const char* heard : {"Give 125 arrows to the Smith.", "give a hundred and twenty-five arrow to this myth"}) {
    const CommandPhrase phrase = nearest_phrase(give, heard);
    CHECK(phrase.text == "give 125 arrows to the smith");
    CHECK(phrase.slots == slots);
  }
  CHECK(nearest_phrase(give, "give for gold to the guard, please").text == "give 4 gold to the guard please");
}

TEST_CASE("groups nest, and a slot that was not spoken has no value") {
  const char* const text = "# A comment has no number.\n\nstop\n(jump|hop) [{times: 2..9|many} times [now]]";
  CHECK(nearest_phrase(text, "hop").command == 1);
  CHECK(nearest_phrase(text, "hop").slots.empty());
  CHECK(nearest_phrase(text, "jump many times now").slots == std::vector<SlotValue>{{"times", "many"}});
  CHECK(nearest_phrase("set {level: -20..20}", "set minus 15").slots.at(0).number == -15);
  CHECK(nearest_phrase("打开{lamp: 1..9}号灯", "打开3号灯。").text == "打开3号灯");
}

TEST_CASE("a number is found beside a sign that stands for a word") {
  for (int level = 0; level <= 100; ++level) {
    const std::string heard = concat("Set it to ", level, "%.");
    CHECK(nearest_phrase("set it to {level: 0..100} percent", heard).slots.at(0).number == level);
    CHECK(nearest_phrase("pay {price: 0..100} dollars", concat("Pay $", level, ".")).slots.at(0).number == level);
  }
}

TEST_CASE("a template is never expanded") {
  const std::string text = "dial {number: 0..999999999}" + test::repeated(" (red|green|blue|grey)", 30);
  CHECK(parse_command_templates(text).at(0).arcs.size() < 300);
  const std::string phrase = "dial 123456789" + test::repeated(" blue grey", 15);
  CHECK(nearest_phrase(text, phrase).text == phrase);
}

TEST_CASE("templates as editors save them mean the same") {
  const char* const saved = "\ufeffstop\r\n\r\ngo\u00a0{ steps :\t1 .. 9 }  steps \r\n\x1a";
  CHECK(parse_command_templates(saved).size() == 2);
  CHECK(nearest_phrase(saved, "go three steps").text == "go 3 steps");
}

TEST_CASE("a wrong template is refused with its line and column") {
  const auto check = [](const std::string& line, int column, const char* cause) {
    test::check_refused([&] { parse_command_templates("stop\r\n" + line); }, ErrorCode::invalid_argument,
                        {concat("line 2, column ", column, ":"), cause});
  };
  check("gö {far: a|b", 4, "never closed");
  check("go {far}", 4, "a name and values");
  check("go {how far: a}", 5, "name");
  check("go {a: 1..2} {a: 1..2}", 15, "twice");
  check("go {a: 9..1}", 8, "lower number first");
  check("go {a: 1-9}", 8, "1..999");
  check("go {a: 1\u20269}", 8, "1..999");
  check("go {a: x||y}", 10, "needs a word");
  check("go (up|)", 8, "empty");
  check("go (up]", 7, "expected");
  check("go up)", 6, "closes nothing");
  check("up|down", 3, "brackets");
  check(" [please]", 2, "not optional");
}

TEST_CASE("a template past the limits is refused") {
  test::check_refused([] { parse_command_templates(test::repeated("(", 100'000)); }, ErrorCode::limit, {"nested"});
  test::check_refused([] { parse_command_templates(test::repeated("go ", 99)); }, ErrorCode::limit, {"256 bytes"});
}

}  // namespace
}  // namespace pinna
