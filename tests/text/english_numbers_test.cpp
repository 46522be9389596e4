#include "text/english_numbers.h"

#include <doctest/doctest.h>

#include "core/text.h"
#include "text/text_normaliser.h"

namespace pinna {
namespace {

TEST_CASE("every number's name is read back as that number") {
  for (int64_t number = 0; number <= max_named_number; number += 1 + number / 500) {
    const Words digits = {std::to_string(number)};
    REQUIRE(numbers_as_digits(numbers_as_names(digits)) == digits);
  }
}

TEST_CASE("numbers are read as people say them, and neighbours stay apart") {
  const auto read = [](const char* text) { return join(TextNormaliser().words(text), " "); };
  CHECK(read("give Twenty-five gold") == "give 25 gold");
  CHECK(read("a hundred and five") == "105");
  CHECK(read("twelve hundred") == "1200");
  CHECK(read("1,200 or two thousand and one") == "1200 or 2001");
  CHECK(read("give 200 and 66 wood") == "give 266 wood");
  CHECK(read("3000 and five, or 2 hundred") == "3005 or 200");
  CHECK(read("200 66, 250 and 5, 200 and 300") == "200 66 250 and 5 200 and 300");
  CHECK(read("Pay $1,200, €3 or £5.") == "pay 1200 dollars 3 euros or 5 pounds");
  CHECK(read("negative five, negative space") == "minus 5 negative space");
  CHECK(read("five five") == "5 5");
  CHECK(read("one hundred and two hundred") == "100 and 200");
  CHECK(read("a hundred and a sword") == "100 and a sword");
}

TEST_CASE("digits with a leading zero, or too many of them, are no number") {
  CHECK(parse_digits("0") == 0);
  CHECK(parse_digits("999999999") == max_named_number);
  for (const char* word : {"007", "1000000000", "99999999999999999999", "", "5th"}) CHECK_FALSE(parse_digits(word));
}

}  // namespace
}  // namespace pinna
