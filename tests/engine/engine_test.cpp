// Tests how the engine chooses a device, and what happens to jobs when a device fails. The model is small and random.
#include "engine/engine.h"

#include <doctest/doctest.h>

#include <cmath>
#include <random>
#include <set>
#include <utility>

#include "engine/faulty_gpu.h"
#include "models/whisper/model.h"

namespace pinna::test {
namespace {

class Tone : public AudioSource {
 public:
  explicit Tone(int pitch) : pitch_(pitch) {}
  int sample_rate() const override { return 16000; }
  int channels() const override { return 1; }
  std::optional<int64_t> expected_frames() const override { return std::nullopt; }
  int64_t read(float* samples, int64_t) override {
    if (std::exchange(given_, true)) return end;
    for (int index = 0; index < length; ++index) samples[index] = std::sin(static_cast<float>(index * pitch_) / 9);
    return length;
  }

 private:
  static constexpr int length = 8000;
  int pitch_;
  bool given_ = false;
};

struct Report {
  std::optional<Event> ending;
  std::string warnings;
  std::vector<std::pair<int32_t, float>> tokens;
};

class Rig {
 public:
  explicit Rig(DeviceKind second = DeviceKind::discrete_gpu)
      : engine({faulty_gpu(BackendId::cuda, DeviceKind::discrete_gpu, cuda),
                faulty_gpu(BackendId::vulkan, second, vulkan), cpu_backend()},
               {.device = {.threads = 1}}) {}

  Report load(std::optional<BackendId> backend = std::nullopt) {
    const auto open = [](const ModelRegistry&) {
      return whisper::model_files(whisper::random_checkpoint({80, 64, 1, 1, 1, 2000}, 1));
    };
    return load({open, {Precision::exact, 3}, {backend}});
  }

  Report load(const LoadRequest& request) {
    model = engine.jobs().new_handle();
    return finish(engine.load_model(model, request));
  }

  Handle start(int pitch = 1, int beams = 1) {
    const auto open = [pitch](const std::stop_token&) { return std::make_unique<Tone>(pitch); };
    return engine.transcribe(model, open,
                             {.languages = {{"en"}},
                              .word_times = true,
                              .use_vad = false,
                              .procedure = TranscribeOptions::Procedure::reference_fixed_seek,
                              .beam_size = beams,
                              .fallback = {.temperature_step = 0, .no_speech_threshold = 1}},
                             VadNeed::wanted);
  }

  Report finish(Handle job) {
    while (!reports_[job].ending) {
      const Event event = engine.events().pop(std::chrono::minutes(5)).value();
      Report& report = reports_[event.job];
      CHECK(!report.ending);
      if (event.type == EventType::warning) report.warnings += event.content.text + "\n";
      for (const Token& token : event.content.tokens) report.tokens.emplace_back(token.id, token.probability);
      if (event.type <= EventType::cancelled) report.ending = event;
    }
    return reports_[job];
  }

  Faults cuda;
  Faults vulkan;
  Engine engine;
  Handle model = 0;

 private:
  std::map<Handle, Report> reports_;
};

BackendId backend_of(const Report& load) {
  REQUIRE_MESSAGE(load.ending->type == EventType::done, load.ending->content.text);
  return load.ending->model->device->backend;
}

bool mentions(const std::string& text, const std::string& phrase) { return text.find(phrase) != std::string::npos; }

TEST_CASE("auto takes the first device that works, and says why it passed over the others") {
  Rig rig;
  std::string reason;
  SUBCASE("no driver") {
    rig.cuda.no_driver = true;
    reason = "not using CUDA: there is no driver";
  }
  SUBCASE("start-up") {
    rig.cuda.fails_to_start = true;
    reason = "not using CUDA on Faulty: the driver did not start";
  }
  SUBCASE("self-test") {
    rig.cuda.miscomputes = true;
    reason = "self-test";
  }
  SUBCASE("weights") {
    rig.load(BackendId::cuda);
    rig.cuda.allocations_left = 10;
    reason = "out of memory";
  }
  const Report load = rig.load();
  CHECK(backend_of(load) == BackendId::vulkan);
  CHECK_MESSAGE(mentions(load.warnings, reason), load.warnings);
  CHECK(!rig.finish(rig.start()).tokens.empty());
}

TEST_CASE("a GPU whose best kernels fail runs its next ones") {
  Rig rig;
  rig.cuda.fancy_kernels_fail = true;
  const Report load = rig.load();
  CHECK(backend_of(load) == BackendId::cuda);
  CHECK(load.warnings == "not using the fancy kernels on Faulty: a shader did not compile\n");
}

TEST_CASE("software Vulkan runs only when named, and a named back end never falls back") {
  Rig rig(DeviceKind::software_gpu);
  rig.cuda.no_driver = true;
  CHECK(backend_of(rig.load()) == BackendId::cpu);
  CHECK(backend_of(rig.load(BackendId::vulkan)) == BackendId::vulkan);
  const Event refusal = *rig.load(BackendId::cuda).ending;
  CHECK(refusal.error == ErrorCode::unavailable);
  CHECK(refusal.content.text == "the CUDA back end cannot be used: there is no driver");

  const std::vector<DeviceEntry> devices = rig.finish(rig.engine.list_devices()).ending->devices;
  REQUIRE(devices.size() == 3);
  CHECK(devices[0].unavailable == "there is no driver");
  CHECK(devices[1].info.kind == DeviceKind::software_gpu);
}

TEST_CASE("a lost device fails its jobs, and the engine goes on") {
  Rig rig;
  rig.load(BackendId::cuda);
  const Report whole = rig.finish(rig.start());
  rig.cuda.runs_left = 5;
  const Handle first = rig.start();
  const Handle second = rig.start();
  for (const Handle job : {first, second}) {
    const Event ending = *rig.finish(job).ending;
    CHECK(ending.error == ErrorCode::device);
    CHECK(mentions(ending.content.text, "lost"));
  }
  CHECK(backend_of(rig.load(BackendId::cuda)) == BackendId::cuda);
  CHECK(rig.finish(rig.start()).tokens == whole.tokens);
}

TEST_CASE("wherever a job runs out of device memory, it fails and the next one is right") {
  Rig rig;
  // The load compiles no search of two beams, so the job has to allocate for it.
  const auto start = [&] { return rig.start(1, 2); };
  rig.load(BackendId::cpu);
  const Report whole = rig.finish(start());
  int failures = 0;
  for (bool failed = true; failed; failures += failed) {
    rig.engine.unload_model(rig.model);
    rig.load(BackendId::cuda);
    rig.cuda.allocations_left = failures;
    failed = rig.finish(start()).ending->error == ErrorCode::out_of_memory;
    rig.cuda.allocations_left = -1;
    CHECK(rig.finish(start()).tokens == whole.tokens);
  }
  CHECK(failures >= 3);
}

TEST_CASE("jobs that share passes give the bits that they give alone, whichever of them are cancelled") {
  Rig rig;
  rig.load(BackendId::cuda);
  constexpr int jobs_at_once = 6;
  const auto start = [&](int index) { return rig.start(1 + index, index < 4 ? 1 : 2); };
  std::vector<Report> alone(jobs_at_once);
  for (int index = 0; index < jobs_at_once; ++index) alone[index] = rig.finish(start(index));
  CHECK(alone[0].tokens != alone[1].tokens);

  std::mt19937 random(1);
  for (int round = 0; round < 8; ++round) {
    std::vector<Handle> jobs(jobs_at_once);
    for (int index = 0; index < jobs_at_once; ++index) jobs[index] = start(index);
    for (int cancelled = 0; cancelled < 2; ++cancelled) {
      std::this_thread::sleep_for(std::chrono::milliseconds(random() % 40));
      rig.engine.jobs().cancel(jobs[random() % jobs_at_once]);
    }
    for (int index = 0; index < jobs_at_once; ++index) {
      const Report report = rig.finish(jobs[index]);
      CHECK((report.ending->type == EventType::cancelled || report.tokens == alone[index].tokens));
    }
  }
}

TEST_CASE("the memory that a model is said to need beforehand is what it then takes") {
  const auto open = [](const ModelRegistry&) {
    return whisper::model_files(whisper::random_checkpoint({80, 256, 4, 1, 2, 20000}, 1));
  };
  for (const Precision precision : {Precision::exact, Precision::balanced, Precision::fast}) {
    CAPTURE(precision);
    Rig rig;
    rig.load(BackendId::cuda);  // The first load also tests and times the device.
    rig.cuda.bytes_asked = 0;
    const LoadRequest request{open, {precision, 1}, {BackendId::cuda}};
    const Report inspected = rig.finish(rig.engine.inspect_model(request));
    CHECK(rig.cuda.bytes_asked == 0);
    rig.load(request);
    REQUIRE(rig.finish(rig.start()).ending->type == EventType::done);
    const auto estimate = static_cast<double>(inspected.ending->model->info.memory_bytes);
    const double taken = rig.cuda.bytes_asked;
    CHECK(taken <= estimate);
    CHECK(taken >= 0.8 * estimate);
  }
}

TEST_CASE("however much is disposed of, one thread lets go of it all") {
  std::mutex slow_driver;
  std::set<std::thread::id> threads;
  int freed = 0;
  {
    EventQueue events({});
    JobRunner runner(events, false);
    const std::lock_guard stall(slow_driver);
    const auto release = [&](void*) {
      const std::lock_guard lock(slow_driver);
      threads.insert(std::this_thread::get_id());
      ++freed;
    };
    for (int index = 0; index < 100; ++index) runner.dispose(std::shared_ptr<void>(&freed, release));
  }
  CHECK(freed == 100);
  CHECK(threads.size() == 1);
}

TEST_CASE("past the limit, a job is refused at once") {
  EventQueue events({});
  JobRunner runner(events, false);
  const auto start = [&] {
    runner.start({.work = [](Job& job) {
      ModelSlot().wait(job.context().stop);
      return Event{};
    }});
  };
  for (size_t job = 0; job < JobRunner::max_running + JobRunner::max_waiting; ++job) start();
  CHECK_THROWS_WITH_AS(start(), "10000 jobs are waiting already", Error);
}

}  // namespace
}  // namespace pinna::test
