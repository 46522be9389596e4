#include "cli/session.h"

#include "cli/command_list.h"
#include "cli/common/download.h"
#include "cli/common/file_job.h"
#include "cli/common/files.h"
#include "cli/common/names.h"
#include "cli/common/text.h"
#include "cli/console.h"
#include "cli/ggml_ftype.h"

namespace pinna::demo {
namespace {

Engine create_engine(const Arguments& arguments) {
  // The doctor examines the drivers as they are now, and must not pass over one that has crashed before.
  const std::string pipelines = arguments.command == Command::doctor ? "" : pipeline_cache_folder();
  EngineOptions options = arguments.engine;
  options.low_priority = PINNA_OFF;  // The command has no threads of its own that should come first.
  if (!pipelines.empty()) options.cache_folder = pipelines.c_str();
  if (arguments.verbose) options.log = [](void*, const char* message) { report("log", message); };
  Engine engine(options);
  if (!engine) fail("the engine cannot start with {} threads", options.threads);
  return engine;
}

std::vector<std::string> read_commands(const std::string& path) {
  if (path.empty()) return {};
  const CommandList list = read_command_list(path);
  if (!list.note.empty()) report("note", list.note);
  return list.phrases;
}

std::string read_templates(const std::string& path) {
  if (path.empty()) return {};
  std::string text = read_text_file(path);
  if (trimmed(text).empty()) fail("{} has no templates: write one on each line", path);
  return text;
}

std::vector<const char*> pointers_to(const std::vector<std::string>& strings) {
  std::vector<const char*> pointers;
  pointers.reserve(strings.size());
  for (const std::string& string : strings) pointers.push_back(string.c_str());
  return pointers;
}

}  // namespace

void pull_model(const ModelLocation& model, bool quiet) {
  if (!quiet)
    say(fmt::format("{} {} in {}", exists(model.path) ? "Checking" : "Downloading", model.repository, model.path));
  const auto progress = [&](uint64_t bytes, uint64_t total) {
    throw_if_interrupted();
    if (quiet || total == 0) return;
    show_progress(file_name(model.path), static_cast<double>(bytes) / static_cast<double>(total),
                  fmt::format("{} of {}", byte_size(bytes), byte_size(total)));
  };
  download_model(model, progress, quiet ? DownloadNote() : say);
  clear_status();
}

Session::Session(const Arguments& arguments)
    : arguments_(arguments),
      commands_(read_commands(arguments.commands_file)),
      templates_(read_templates(arguments.templates_file)),
      command_pointers_(pointers_to(commands_)),
      boost_pointers_(pointers_to(arguments.boost)),
      decoding_(arguments.decoding),
      engine_(create_engine(arguments)) {
  decoding_.language = arguments.language.empty() ? nullptr : arguments.language.c_str();
  decoding_.prompt = arguments.prompt.empty() ? nullptr : arguments.prompt.c_str();
  decoding_.boost = boost_pointers_.data();
  decoding_.boost_count = boost_pointers_.size();
  decoding_.commands = command_pointers_.data();
  decoding_.command_count = command_pointers_.size();
  decoding_.command_templates = templates_.c_str();
}

void Session::load_model() {
  for (const VoiceClip& voice : arguments_.voices) check_input(voice.path);
  const ModelLocation location = locate_model(arguments_.model);
  model_ = load(location);
  ggml_ftype_ = read_ggml_ftype(location.path);
  if (!arguments_.align_model.empty()) decoding_.align_model = load(locate_model(arguments_.align_model));
  if (!arguments_.speaker_model.empty()) decoding_.speaker_model = load(locate_model(arguments_.speaker_model));
  const pinna_model encoder = decoding_.speaker_model != 0 ? decoding_.speaker_model : model_;
  for (const VoiceClip& voice : arguments_.voices) {
    const std::vector<float>& embedding = embeddings_.emplace_back(embed_clip(encoder, voice.path));
    voices_.push_back({voice.name.c_str(), embedding.data(), embedding.size()});
  }
  decoding_.voices = voices_.data();
  decoding_.voice_count = voices_.size();
}

std::vector<float> Session::embed_clip(pinna_model encoder, const std::string& path) {
  FileJob job(engine_, path, [&](const pinna_audio& audio) { return engine_.embed(encoder, audio); });
  std::vector<float> embedding;
  while (!job.ended()) {
    job.update();
    const pinna_event* event = next_event();
    if (event == nullptr || !job.handle(*event) || event->type != PINNA_EVENT_DONE) continue;
    if (event->no_speech != 0) fail("{} has no speech, so no voice can be enrolled from it", path);
    embedding.assign(frame(*event, 0), frame(*event, 0) + event->frames.stride / sizeof(float));
  }
  if (job.state() != FileJob::State::done) throw Failure(job.error());
  for (const std::string& warning : job.take_warnings()) report("warning", warning);
  return embedding;
}

pinna_model Session::load(const ModelLocation& location) {
  if (!exists(location.path)) pull_model(location, arguments_.quiet);

  const Clock::time_point start = Clock::now();
  ModelOptions options = arguments_.loading;
  options.path = location.path.c_str();
  if (!arguments_.kernel_set.empty()) options.kernel_set = arguments_.kernel_set.c_str();
  if (arguments_.decoding.batch > 1) options.parallel_windows = arguments_.decoding.batch;
  if (options.backend == PINNA_BACKEND_AUTO && options.device >= 0) choose_numbered_gpu(options);
  const LoadingModel loading = engine_.load_model(options);
  const pinna_model_info& info = *finish(loading.job).model_info;
  note(fmt::format("Loaded {} on {} ({}, {}) in {:.2f} s", info.name, info.device->name,
                   backend_names.at(info.device->backend), precision_names.at(info.precision), seconds_since(start)));
  return loading.model;
}

// whisper-cli's -dev numbers the GPUs without naming a back end, and is ignored on a machine that has none. So the
// number is applied to the first back end that has a GPU.
void Session::choose_numbered_gpu(ModelOptions& options) {
  for (const pinna_device& device : devices(finish(engine_.list_devices()))) {
    if (device.unavailable == nullptr &&
        (device.kind == PINNA_DEVICE_DISCRETE_GPU || device.kind == PINNA_DEVICE_INTEGRATED_GPU)) {
      options.backend = device.backend;
      return;
    }
  }
  report("note", "there is no GPU, so --device is ignored");
  options.device = -1;
}

const pinna_event* Session::next_event(int wait_ms) {
  const pinna_event* event = engine_.wait(wait_ms);
  throw_if_interrupted();
  return event;
}

const pinna_event& Session::finish(pinna_job job, const std::string& label, bool warns) {
  if (job == 0) fail("out of memory");
  while (true) {
    const pinna_event* event = next_event();
    if (event == nullptr || event->job != job) continue;
    if (event->type == PINNA_EVENT_DONE) return *event;
    if (is_final(*event)) throw Failure(event->text);
    if (event->type == PINNA_EVENT_WARNING && warns) note(capitalised(event->text));
    if (event->type == PINNA_EVENT_PROGRESS && !label.empty()) show_progress(label, event->progress, "");
  }
}

void Session::note(const std::string& line) const {
  if (!arguments_.quiet) say(line);
}

}  // namespace pinna::demo
