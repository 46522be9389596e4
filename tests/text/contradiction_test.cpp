#include "text/contradiction.h"

#include <doctest/doctest.h>

#include "text/text_normaliser.h"

namespace pinna {
namespace {

bool vetoes(std::string_view heard, std::string_view phrase) {
  const TextNormaliser normaliser;
  return contradicts(normaliser.words(heard), normaliser.words(phrase));
}

TEST_CASE("a number that was heard differently vetoes a phrase") {
  CHECK(vetoes("Give 25 gold.", "give five gold"));
  CHECK(vetoes("give fifteen gold", "give 5 gold"));
  CHECK(vetoes("give twelve gold", "give two gold"));
  CHECK(vetoes("Move unit 15 to row 15.", "move unit fifty to row fifteen"));
  CHECK(vetoes("move 2 to row 3", "move 3 to row 2"));
  CHECK(vetoes("give 2 gold to the smith", "give 5 gold to the smith"));
  CHECK(vetoes("the sixth floor", "the fifth floor"));
  CHECK(vetoes("set -5", "set 5"));
  CHECK(vetoes("打开3号灯", "打开5号灯"));
  CHECK_FALSE(vetoes("Give 25 cold.", "give twenty-five gold"));
}

TEST_CASE("a word that sounds like the phrase's number is no veto") {
  CHECK_FALSE(vetoes("give for gold", "give 4 gold"));
  CHECK_FALSE(vetoes("go 2 the gate", "go to the gate"));
}

TEST_CASE("a negation on one side vetoes a phrase") {
  CHECK(vetoes("Don't call mom.", "call mom"));
  CHECK(vetoes("fire", "do not fire"));
  CHECK_FALSE(vetoes("Do not fire!", "don't fire"));
}

TEST_CASE("an opposite vetoes a phrase") {
  CHECK(vetoes("lights off", "lights on"));
  CHECK(vetoes("Turn off the light on the desk.", "turn on the light on the desk"));
  CHECK(vetoes("Switch on the fan on the left.", "switch off the fan on the left"));
  CHECK(vetoes("start the timer", "stop the timer"));
  CHECK(vetoes("lock the door", "unlock the door"));
  CHECK(vetoes("decrease the volume", "increase the volume"));
  CHECK_FALSE(vetoes("lights of", "lights off"));
}

}  // namespace
}  // namespace pinna
