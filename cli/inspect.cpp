// The `inspect` subcommand, which describes a model from its files' headers without loading the weights.
#include "cli/commands.h"
#include "cli/common/failure.h"
#include "cli/common/files.h"
#include "cli/common/names.h"
#include "cli/common/text.h"
#include "cli/console.h"
#include "cli/session.h"

namespace pinna::demo {
namespace {

std::string capability_list(uint32_t capabilities) {
  std::string list;
  for (size_t bit = 0; bit < capability_names.size(); ++bit) {
    if ((capabilities >> bit & 1) != 0) list.append(list.empty() ? "" : " ").append(capability_names[bit]);
  }
  return list;
}

void print_model(const std::string& path, const pinna_model_info& model) {
  const auto row = [](const char* name, const auto& value) { print(fmt::format("{:<19}{}\n", name, value)); };
  row("path", single_line(path));
  row("family", model.family);
  row("shape", model.name);
  row("capabilities", capability_list(model.capabilities));
  row("languages", model.languages);
  row("mel bins", model.mels);
  row("width", model.width);
  row("attention heads", model.heads);
  row("encoder layers", model.encoder_layers);
  row("decoder layers", model.decoder_layers);
  row("vocabulary", model.vocabulary);
  row("frames per second", fmt::format("{:g}", model.frames_per_second));
  row("window frames", model.window_frames);
  row("max tokens", model.max_tokens);
  row("memory", fmt::format("{} ({})", byte_size(model.memory_bytes), precision_names.at(model.precision)));
}

}  // namespace

bool run_inspect(const Arguments& arguments) {
  const std::string& name = arguments.operands.empty() ? arguments.model : arguments.operands[0];
  const ModelLocation location = locate_model(name);
  if (!exists(location.path)) fail("{0} has not been downloaded: run pinna pull {0}", name);
  ModelOptions options = arguments.loading;
  options.path = location.path.c_str();
  Session session(arguments);
  print_model(location.path, *session.finish(session.engine().inspect_model(options)).model_info);
  return true;
}

}  // namespace pinna::demo
