// The app's frame loop, which shows how to embed Pinna. It polls the engine once a frame and never waits for it. When
// nothing on the screen moves, the loop sleeps until there is input or the engine's wake callback posts an event.
#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <optional>
#include <utility>
#include <vector>

#include "cli/common/failure.h"
#include "cli/common/platform/system.h"
#include "demo/app/ui/shortcuts.h"
#include "demo/app/ui/text_field.h"
#include "demo/app/ui/view.h"
#include "demo/app/ui/window.h"

namespace pinna::demo {
namespace {

constexpr const char* usage =
    R"(Usage: pinna-demo [--model NAME|PATH] [--speaker-model NAME|PATH] [--frame-log FILE] [FILE...]
  -m, --model      Use this model from now on
  --speaker-model  Tell speakers apart with this model from now on
  --frame-log      On quitting, write for each frame the ms of the app's own work, by the clock and on the processor
)";

constexpr int smooth_frame_ms = 16;
constexpr int progress_frame_ms = 80;  // A progress bar is redrawn at a lower rate, which leaves the CPU to the job.
constexpr int occasional_frame_ms = 250;
constexpr int frames_to_settle = 3;  // Dear ImGui needs a few frames to show all the effects of an input.
constexpr size_t graphed_frames = 64;

struct Options {
  std::vector<std::string> files;
  std::string model;
  std::string speaker_model;
  std::string frame_log;
  bool help = false;
};

Options parse_options(std::span<char*> words) {
  Options options;
  for (size_t i = 1; i < words.size(); ++i) {
    const std::string word = words[i];
    const bool has_value = i + 1 < words.size();
    if ((word == "-m" || word == "--model") && has_value) {
      options.model = words[++i];
    } else if (word == "--speaker-model" && has_value) {
      options.speaker_model = words[++i];
    } else if (word == "--frame-log" && has_value) {
      options.frame_log = words[++i];
    } else if (word == "-h" || word == "--help") {
      options.help = true;
    } else if (word.starts_with('-')) {
      fail("{} is not a flag, or lacks its value (see pinna-demo --help)", word);
    } else {
      options.files.push_back(word);
    }
  }
  return options;
}

std::string sample_path() {
  char* folder = SDL_GetBasePath();
  std::string path = fmt::format("{}../share/pinna/sample.ogg", folder != nullptr ? folder : "");
  SDL_free(folder);
  return path;
}

// The engine calls this on one of its own threads when an event is ready. Posting an SDL event ends the loop's sleep.
void wake(void* /*user*/) {
  SDL_Event event{.type = SDL_USEREVENT};
  SDL_PushEvent(&event);
}

bool types_a_letter(const SDL_KeyboardEvent& event) {
  return event.keysym.scancode >= SDL_SCANCODE_A && event.keysym.scancode <= SDL_SCANCODE_0;
}

class FrameLoop {
 public:
  FrameLoop(Window& window, App& app, bool logs_frames)
      : window_(window), app_(app), view_{app, sample_path()}, logs_frames_(logs_frames) {}

  void run() {
    while (!app_.quitting()) {
      sleep();
      const Clock::time_point start = last_frame_ = Clock::now();
      const double processor_start = thread_processor_ms();
      take_input();
      app_.update();
      window_.begin_frame(app_.settings().zoom);
      const bool unfinished = view_.draw(frame_ms_);
      ImGui::Render();
      frames_owed_ = std::max(frames_owed_ - 1, unfinished ? 1 : 0);
      if (frame_ms_.size() == graphed_frames) frame_ms_.erase(frame_ms_.begin());
      frame_ms_.push_back(1000 * seconds_since(start));
      if (logs_frames_)
        log_ += fmt::format("{:.3f} {:.3f}\n", frame_ms_.back(), thread_processor_ms() - processor_start);

      window_.set_title(view_.window_title());
      if (window_.is_visible()) window_.present();
    }
  }

  const std::string& log() const { return log_; }

 private:
  void sleep() const {
    const auto remaining = [this](int frame_ms) {
      return std::max(frame_ms - static_cast<int>(1000 * seconds_since(last_frame_)), 0);
    };
    if (frames_owed_ > 0 || app_.player().playing() || ImGui::IsAnyMouseDown()) {
      // The next frame is due.
    } else if (app_.busy()) {
      SDL_WaitEventTimeout(nullptr, remaining(window_.draws_in_software() ? occasional_frame_ms : progress_frame_ms));
    } else {
      SDL_WaitEventTimeout(nullptr, app_.waiting() ? occasional_frame_ms : -1);
    }
    SDL_Delay(remaining(smooth_frame_ms));  // This limits the frame rate if the driver has no vertical sync.
  }

  // Dear ImGui sees only the state of the buttons at the end of a frame, and a field takes its keys when it is drawn. A
  // key press or a click therefore ends the frame's input, and a shortcut that follows typed text is held for the next
  // frame.
  void take_input() {
    bool typed = false;
    while (const std::optional<SDL_Event> event = next_event()) {
      frames_owed_ = frames_to_settle;
      if (event->type == SDL_KEYDOWN && typed && !types_a_letter(event->key)) {
        held_back_ = event;
        return;
      }
      Input::handle(*event);
      pass_to_field(*event);
      if (event->type == SDL_QUIT) app_.quit();
      if (event->type == SDL_DROPFILE) app_.open(event->drop.file);
      if (event->type == SDL_DROPFILE || event->type == SDL_DROPTEXT) SDL_free(event->drop.file);
      if (event->type == SDL_TEXTINPUT) typed = true;
      if (event->type == SDL_KEYDOWN) return handle_key(view_, event->key);
      if (event->type == SDL_MOUSEBUTTONDOWN || event->type == SDL_MOUSEBUTTONUP) return;
    }
  }

  std::optional<SDL_Event> next_event() {
    if (held_back_) return std::exchange(held_back_, std::nullopt);
    for (SDL_Event event; SDL_PollEvent(&event) != 0;) {
      if (event.type != SDL_USEREVENT) return event;
    }
    return std::nullopt;
  }

  Window& window_;
  App& app_;
  View view_;
  bool logs_frames_;
  int frames_owed_ = frames_to_settle;
  std::optional<SDL_Event> held_back_;
  Clock::time_point last_frame_;
  std::vector<float> frame_ms_;
  std::string log_;
};

// The app may next be started in another folder, so a model's path is made absolute.
std::string lasting_name(const std::string& name_or_path) {
  const ModelLocation model = locate_model(name_or_path);
  return model.repository.empty() ? resolved_path(model.path) : name_or_path;
}

void run(const Options& options) {
  const std::string settings_path = config_folder() + "/demo.json";
  Settings settings = load_settings(settings_path);
  if (!options.model.empty()) settings.choice.model = lasting_name(options.model);
  if (!options.speaker_model.empty()) settings.speaker_model = lasting_name(options.speaker_model);
  Window window(settings);
  App app(settings, wake);
  for (const std::string& path : options.files) app.open(path);
  app.open_kept_recordings();
  if (!app.documents().empty()) app.show(&app.documents().front());
  FrameLoop loop(window, app, !options.frame_log.empty());
  loop.run();
  window.hide();  // The window goes first, because closing a sound device may take a while.

  settings = app.settings();
  window.remember_size(settings);
  save_settings(settings_path, settings);
  if (!options.frame_log.empty()) write_file(options.frame_log, loop.log());
}

}  // namespace
}  // namespace pinna::demo

int main(int count, char** words) {
  try {
    pinna::demo::prepare_standard_streams();
    const auto options = pinna::demo::parse_options({words, static_cast<size_t>(count)});
    if (options.help) {
      std::fputs(pinna::demo::usage, stdout);
    } else {
      pinna::demo::run(options);
    }
    return EXIT_SUCCESS;
  } catch (const std::exception& failure) {
    std::fprintf(stderr, "pinna-demo: error: %s\n", failure.what());
    return EXIT_FAILURE;
  }
}
