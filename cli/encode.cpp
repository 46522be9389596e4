// The `encode` subcommand, which writes the encoder's output frames as a NumPy array.
#include <algorithm>

#include "cli/commands.h"
#include "cli/common/atomic_file.h"
#include "cli/console.h"
#include "cli/file_queue.h"
#include "cli/flags.h"
#include "cli/output_plan.h"

namespace pinna::demo {
namespace {

constexpr const char* npy_extension = ".npy";

// Returns the header of NumPy's format 1.0. Its length is fixed, so that it can be overwritten in place once the frames
// have been counted.
std::string npy_header(size_t frames, size_t width) {
  constexpr size_t dictionary_bytes = 118;  // With the 10 bytes before the dictionary, the header has 128.
  const std::string dictionary =
      fmt::format("{{'descr': '<f4', 'fortran_order': False, 'shape': ({}, {}), }}", frames, width);
  return std::string{'\x93', 'N', 'U', 'M', 'P', 'Y', 1, 0, dictionary_bytes, 0} +
         fmt::format("{:<{}}\n", dictionary, dictionary_bytes - 1);
}

class Encoding : public FileTask {
 public:
  Encoding(Session& session, const EncodeOptions& options, const std::string& stem)
      : session_(session), options_(options), width_(session.model_info().width), file_(stem + npy_extension) {
    file_.write(npy_header(0, width_));
  }

  pinna_job submit(const pinna_audio& audio) override {
    return session_.engine().encode(session_.model(), audio, options_);
  }

  void handle(const pinna_event& event) override {
    std::string bytes;
    for (size_t index = 0; index < event.frames.count; ++index) {
      bytes.append(reinterpret_cast<const char*>(frame(event, index)), width_ * sizeof(float));
    }
    file_.write(bytes);
    frames_ += event.frames.count;
  }

  void finish() override {
    file_.overwrite_start(npy_header(frames_, width_));
    file_.commit(throw_if_interrupted);
  }

 private:
  Session& session_;
  const EncodeOptions& options_;
  size_t width_;
  size_t frames_ = 0;
  AtomicFile file_;
};

}  // namespace

bool run_encode(const Arguments& arguments) {
  require_an_input(arguments);
  const std::vector<PlannedOutput> plan = plan_outputs(arguments, {npy_extension});
  if (std::ranges::count(plan, "-", &PlannedOutput::stem) > 0)
    throw UsageError("frames cannot go to standard output: name a file with -of");
  Session session(arguments);
  session.load_model();
  return run_files(session, arguments, [&](size_t index) {
    return std::make_unique<Encoding>(session, arguments.encoder, plan[index].usable_stem());
  });
}

}  // namespace pinna::demo
