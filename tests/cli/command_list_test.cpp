// Command lists as editors and spreadsheets save them.
#include "cli/command_list.h"

#include <doctest/doctest.h>

#include "support/temporary_folder.h"

namespace pinna::demo {
namespace {

using Phrases = std::vector<std::string>;

struct SavedList {
  CommandList read(const std::string& text) { return read_command_list(folder.write("list.csv", text)); }

  test::TemporaryFolder folder;
  const std::string path = folder.path("list.csv");
};

TEST_CASE_FIXTURE(SavedList, "a list of commands is read as a person sees it") {
  for (const std::string text : {"lights on\nCafé\nstop\n", "\ufefflights on\r\n\r\nCafé\r\nstop",
                                 "lights on\rCafé\rstop\r", " lights\u00a0 on\t\n \n\ufeffCafé\u200b\u2028stop\n\x1a",
                                 "\tlights on\n\t\tCafé\n\tstop\n", "lights on\n,,\nCafé\n;;;\nstop\n\"\"\n",
                                 "\"lights on\"\n\"Café\"\n\"stop\"\n", "lights on,,\nCafé,,\nstop,,\n"}) {
    CAPTURE(text);
    CHECK(read(text).phrases == Phrases{"lights on", "Café", "stop"});
    CHECK(read(text).note.empty());
  }
}

TEST_CASE_FIXTURE(SavedList, "a spreadsheet gives its first column, and says so") {
  for (const std::string text :
       {"lights on,LIGHT\n\"yes, please\",YES\nstop,\n", "\ufefflights on;1,5\r\n;\r\nyes, please;2,5\r\nstop;3,5\r\n",
        "lights on\tkitchen, hall\nyes, please\tb\n\t\nstop\tc\n", "sep=;\nlights on;a\nyes, please;b\nstop;c\n",
        "\"lights on\",\"two\nlines, \"\"quoted\"\"\"\n\"yes, please\",\"b\"\n\"stop\",\"c\"",
        ",lights on,a\n,\"yes, please\",b\n,stop,c\n", "lights on,a\nyes, please,b\nstop\n"}) {
    CAPTURE(text);
    CHECK(read(text).phrases == Phrases{"lights on", "yes, please", "stop"});
    CHECK(read(text).note.find("only the first is read") != std::string::npos);
  }
}

TEST_CASE_FIXTURE(SavedList, "punctuation stays in a command") {
  for (const Phrases& phrases :
       {Phrases{"yes, please", "stop"}, Phrases{"Computer, lights on", "Computer, lights off"}, Phrases{"wait; go"},
        Phrases{"add 1,000", "take 2,000 away"}, Phrases{"say \"hi\"", "\"quick\" save"}}) {
    std::string text;
    for (const std::string& phrase : phrases) text += phrase + "\n";
    CHECK(read(text).phrases == phrases);
    CHECK(read(text).note.empty());
  }
}

TEST_CASE_FIXTURE(SavedList, "a line that may have columns stays whole, and a note names it") {
  CHECK(read("stop\r\ngo\r\nyes,please\r\n").phrases == Phrases{"stop", "go", "yes,please"});
  CHECK(read("stop\r\ngo\r\nyes,please\r\n").note.starts_with(path + ", line 3:"));
  CHECK(read("computer,on\ncomputer,off\n").phrases == Phrases{"computer,on", "computer,off"});
  CHECK(read("yes, please\nno, thanks\n").phrases == Phrases{"yes, please", "no, thanks"});
  CHECK(read("yes, please\nno, thanks\n").note.starts_with(path + ", line 1:"));
}

TEST_CASE_FIXTURE(SavedList, "a list that cannot be used is refused with its line") {
  CHECK_THROWS_WITH(read("\ufeff\r\n,,\r\n"), (path + " has no commands: write a phrase on each line").c_str());
  CHECK_THROWS_WITH(read("go\r\n\r\n---\r\n"), (path + ", line 3: the command \"---\" has no words").c_str());
  CHECK_THROWS_WITH(read("go,\"a\nb\"\n,c\n"), (path + ", line 3: the first column has no command").c_str());
}

}  // namespace
}  // namespace pinna::demo
