// The `pack` subcommand, which writes a model as one file.
#include <filesystem>

#include "cli/commands.h"
#include "cli/common/failure.h"
#include "cli/common/files.h"
#include "cli/common/native_path.h"
#include "cli/common/text.h"
#include "cli/console.h"
#include "cli/session.h"

namespace pinna::demo {

bool run_pack(const Arguments& arguments) {
  const ModelLocation model = locate_model(arguments.operands[0]);
  const std::string& path = arguments.packed_file;
  const std::string source = resolved_path(model.path);
  const bool is_in_model_folder =
      resolved_path(parent_folder(std::filesystem::absolute(native_path(path)).string())) == source;
  const bool is_model_file = is_in_model_folder && (file_name(path).starts_with("model") || path.ends_with(".json"));
  if (exists(path) && (resolved_path(path) == source || is_model_file)) {
    fail("{} is one of the model's own files, and packing would replace it", path);
  }
  if (!exists(model.path)) pull_model(model, arguments.quiet);

  ModelOptions options = arguments.loading;
  options.path = model.path.c_str();
  Session session(arguments);
  session.finish(session.engine().pack_model(options, path.c_str()), arguments.quiet ? "" : file_name(path));
  session.note(fmt::format("Wrote {} ({})", path, byte_size(std::filesystem::file_size(native_path(path)))));
  return true;
}

}  // namespace pinna::demo
