#include "cli/output_plan.h"

#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <map>

#include "cli/common/atomic_file.h"
#include "cli/common/native_path.h"
#include "cli/console.h"
#include "cli/flags.h"

namespace pinna::demo {
namespace {

std::string output_stem(const Arguments& arguments, size_t index) {
  const std::string& input = arguments.operands[index];
  const std::string& folder = arguments.output_folder;
  if (index < arguments.output_names.size()) {
    const std::string& name = arguments.output_names[index];
    return folder.empty() || name == "-" || native_path(name).has_root_directory() ? name : folder + "/" + name;
  }
  if (folder.empty()) return input;
  return folder + "/" + (input == "-" ? "stdin" : file_name(input));
}

// `uses` maps each resolved path that is already taken to a description of its use.
void claim_output(const std::string& path, const std::string& input, std::map<std::string, std::string>& uses) {
  AtomicFile::check_writable(path);
  // Any number of outputs may go to one device, such as /dev/null or a terminal.
  if (std::error_code ignored; std::filesystem::is_character_file(native_path(path), ignored)) return;
  const auto [use, is_new] = uses.emplace(resolved_path(path), "the output for " + input);
  if (!is_new) fail("{} would be both {} and the output for {}: name them with -of", path, use->second, input);
}

}  // namespace

const std::string& PlannedOutput::usable_stem() const {
  if (!obstacle.empty()) throw Failure(obstacle);
  return stem;
}

std::vector<PlannedOutput> plan_outputs(const Arguments& arguments, const std::vector<std::string>& extensions) {
  const std::vector<std::string>& inputs = arguments.operands;
  if (arguments.output_names.size() > inputs.size()) throw UsageError("there are more -of names than inputs");
  if (std::ranges::count(inputs, "-") > 1) throw UsageError("standard input can be read only once");
  if (extensions.empty() && !(arguments.output_names.empty() && arguments.output_folder.empty())) {
    report("note", "no file is written without a format, such as -otxt or -oj");
  } else if (!arguments.output_folder.empty()) {
    make_folders(arguments.output_folder);
    if (access(arguments.output_folder.c_str(), W_OK) != 0) fail_to("write in", arguments.output_folder);
  }

  std::map<std::string, std::string> uses;
  for (const std::string& input : inputs) uses[resolved_path(input)] = "an input";
  for (const std::string& script : arguments.script_files) uses[resolved_path(script)] = "a script";
  for (const VoiceClip& voice : arguments.voices) uses[resolved_path(voice.path)] = "a speaker's clip";
  std::vector<PlannedOutput> plan(inputs.size());
  for (size_t index = 0; index < inputs.size(); ++index) {
    const std::string& stem = plan[index].stem = output_stem(arguments, index);
    if (stem == "-" && extensions.size() > 1) throw UsageError("only one format can go to standard output");
    // A missing input is reported when its turn comes. Its output is not checked, since the folder may be missing too.
    if (stem == "-" || (inputs[index] != "-" && !exists(inputs[index]))) continue;
    try {
      for (const std::string& extension : extensions) claim_output(stem + extension, inputs[index], uses);
    } catch (const Failure& failure) {
      if (inputs.size() == 1 || index < arguments.output_names.size()) throw;
      plan[index].obstacle = failure.what();
    }
  }
  return plan;
}

}  // namespace pinna::demo
