// The `convert` subcommand.
#include <algorithm>

#include "cli/commands.h"
#include "cli/common/cues.h"
#include "cli/common/files.h"
#include "cli/common/readers.h"
#include "cli/console.h"
#include "cli/flags.h"
#include "cli/output_plan.h"

namespace pinna::demo {
namespace {

void convert(const std::string& input, const std::string& stem, const Arguments& arguments) {
  TranscriptFile file = read_transcript(input == "-" ? "/dev/stdin" : input, arguments.encoding);
  if (file.had_styling && !arguments.quiet) report("note", input + ": tags and positions are left out");
  if (file.segments.empty() && !arguments.quiet) report("note", input + " has no text");
  if (arguments.builds_cues) {
    std::ranges::stable_sort(file.segments, {}, &Segment::from_ms);
    file.segments = to_cues(file.segments, arguments.cues, std::ranges::count(arguments.formats, Format::srt) > 0);
  }
  const auto has_speaker = [](const Segment& segment) { return !segment.speaker.empty(); };
  if (std::ranges::count(arguments.formats, Format::rttm) > 0 && file.info.turns.empty() && !file.segments.empty() &&
      std::ranges::none_of(file.segments, has_speaker)) {
    fail("{} has no speakers to write as RTTM", input);
  }
  // A transcript is usually named after its recording, as call.wav.json is.
  const std::string audio = input.substr(0, input.rfind('.'));
  file.info.recording = recording_name(exists(audio) && !is_folder(audio) ? audio : input);
  if (arguments.formats.empty()) print(format_transcript(Format::timed_lines, file.info, file.segments));
  for (const Format format : arguments.formats) {
    const std::string text = format_transcript(format, file.info, file.segments);
    if (stem == "-") {
      print(text);
    } else {
      write_file(stem + extension(format), text);
    }
  }
}

}  // namespace

bool run_convert(const Arguments& arguments) {
  const std::vector<PlannedOutput> plan = plan_outputs(arguments, extensions(arguments.formats));
  bool succeeded = true;
  for (size_t index = 0; index < plan.size(); ++index) {
    throw_if_interrupted();
    try {
      convert(arguments.operands[index], plan[index].usable_stem(), arguments);
    } catch (const Failure& failure) {
      report("error", failure.what());
      succeeded = false;
    }
  }
  return succeeded;
}

}  // namespace pinna::demo
