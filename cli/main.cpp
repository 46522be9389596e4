// The entry point of the `pinna` command, and its two smallest subcommands.
#include <cstdlib>

#include "cli/commands.h"
#include "cli/common/download.h"
#include "cli/common/files.h"
#include "cli/common/names.h"
#include "cli/common/platform/system.h"
#include "cli/common/text.h"
#include "cli/console.h"
#include "cli/flags.h"
#include "cli/session.h"

namespace pinna::demo {
namespace {

constexpr int exit_usage = 2;
constexpr int exit_interrupted = 130;

bool run_pull(const Arguments& arguments) {
  for (const std::string& name : arguments.operands) {
    const ModelLocation model = locate_download(name);
    try {
      pull_model(model, arguments.quiet);
    } catch (const HubUnavailable& failure) {
      if (!exists(model.path)) throw;
      report("warning", fmt::format("{}; the copy in the cache was not checked", failure.what()));
    }
    print(model.path + "\n");
  }
  return true;
}

bool run_devices(const Arguments& arguments) {
  Session session(arguments);
  for (const pinna_device& device : devices(session.finish(session.engine().list_devices()))) {
    const char* backend = backend_names.at(device.backend);
    if (device.unavailable != nullptr) {
      print(fmt::format("{:<6} -  unavailable: {}\n", backend, single_line(device.unavailable)));
    } else {
      print(fmt::format("{:<6} {}  {} ({}, {}); kernels: {}\n", backend, device.index, device.name,
                        device_kind_names.at(device.kind), byte_size(device.memory_bytes), device.kernel_sets));
    }
  }
  return true;
}

bool run(const Arguments& arguments) {
  if (!arguments.help.empty()) {
    print(arguments.help);
    return true;
  }
  switch (arguments.command) {
    case Command::transcribe: return run_transcribe(arguments);
    case Command::align: return run_align(arguments);
    case Command::diarize: return run_diarize(arguments);
    case Command::embed: return run_embed(arguments);
    case Command::listen: return run_listen(arguments);
    case Command::encode: return run_encode(arguments);
    case Command::inspect: return run_inspect(arguments);
    case Command::pack: return run_pack(arguments);
    case Command::doctor: return run_doctor(arguments);
    case Command::convert: return run_convert(arguments);
    case Command::pull: return run_pull(arguments);
    case Command::devices: return run_devices(arguments);
  }
  return false;
}

}  // namespace
}  // namespace pinna::demo

int main(int count, char** words) {
  using namespace pinna::demo;
  catch_interrupts();
  try {
    prepare_standard_streams();
    const bool succeeded = run(parse_arguments({words, static_cast<size_t>(count)}));
    clear_status();
    return succeeded ? EXIT_SUCCESS : EXIT_FAILURE;
  } catch (const UsageError& error) {
    report("error", std::string(error.what()) + " (see pinna --help)");
    return exit_usage;
  } catch (const std::exception& error) {
    report("error", error.what());
    return EXIT_FAILURE;
  } catch (const Interrupted&) {
    say("pinna: interrupted");
    return exit_interrupted;
  }
}
