// pinna-bench measures how fast a device runs a model's passes and their ops.
#include <getopt.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <sstream>

#include "backends/backends.h"
#include "compute/operands.h"
#include "core/error.h"
#include "cpu_peaks.h"
#include "encoder_times.h"
#include "model_times.h"
#include "parakeet_times.h"
#include "row_ops.h"
#include "timing.h"

namespace pinna::bench {
namespace {

constexpr const char* usage = R"(Usage: pinna-bench [OPTION]...
Times a model's passes on seeded random weights, as the engine runs them.
  --shape LIST      published models, such as base,large-v3-turbo (default base); of wav2vec2-base and
                    wav2vec2-large only the encoder is timed; parakeet-0.6b, parakeet-ctc-0.6b, parakeet-110m and
                    nemotron-0.6b have encode, step and stream, and --batch times each of those for N at once too
  --clip S          the seconds of audio that an encoder other than Whisper's takes (default: its window)
  --backend NAME    cpu, cuda or vulkan (default cpu)
  --device N        which of its devices (default 0)
  --kernels SET     a kernel set other than the device's default
  --precision NAME  exact, balanced or fast (default balanced)
  -t, --threads N   of the CPU back end (default: one for each core)
  --measure LIST    of encode, step, prefill and beam (the default); upload, an encode with the upload of its input;
                    and on the CPU peaks: the share of the cores' measured f32 rate that an encode reaches, and of
                    their measured bandwidth that a step does
  --batch N         also N windows at once: their shared step, and the speed at 100 tokens a window
  --seconds S       the time to spend on each figure, which is a median (default 0.3 on a GPU, else 2)
  --ops             each op of each pass against its floor, with cold caches
  --peak T,G        the TFLOP/s and GB/s that set those floors (default: the back end's own estimate)
  --row-ops         instead: each row op's GB/s beside a plain copy
  --json            one object a line
)";

struct Options {
  std::vector<std::string> shapes{"base"};
  std::string backend = "cpu";
  size_t device_index = 0;
  DeviceOptions device;
  Precision precision = Precision::balanced;
  std::vector<std::string> measures;
  int batch = 1;
  double seconds = 0;
  double clip_seconds = 0;
  std::vector<std::string> peak;
  bool ops = false;
  bool row_ops = false;
  bool json = false;
};

std::vector<std::string> split(const std::string& list) {
  std::vector<std::string> items;
  std::istringstream stream(list);
  for (std::string item; std::getline(stream, item, ',');) items.push_back(item);
  return items;
}

template <class Number>
Number number(const std::string& text) {
  std::istringstream stream(text);
  Number value{};
  if (!(stream >> value) || !stream.eof() || text.starts_with('-')) {
    fail(ErrorCode::invalid_argument, "'", text, "' is not a number that fits here");
  }
  return value;
}

Precision precision_named(const std::string& name) {
  for (const Precision precision : {Precision::exact, Precision::balanced, Precision::fast}) {
    if (name == name_of(precision)) return precision;
  }
  fail(ErrorCode::invalid_argument, "there is no precision '", name, "': use exact, balanced or fast");
}

Options parse(int argc, char** argv) {
  static constexpr std::array<option, 16> known{{{"shape", required_argument, nullptr, 's'},
                                                 {"backend", required_argument, nullptr, 'b'},
                                                 {"device", required_argument, nullptr, 'd'},
                                                 {"kernels", required_argument, nullptr, 'k'},
                                                 {"precision", required_argument, nullptr, 'p'},
                                                 {"threads", required_argument, nullptr, 't'},
                                                 {"measure", required_argument, nullptr, 'm'},
                                                 {"batch", required_argument, nullptr, 'n'},
                                                 {"seconds", required_argument, nullptr, 'e'},
                                                 {"clip", required_argument, nullptr, 'c'},
                                                 {"peak", required_argument, nullptr, 'f'},
                                                 {"ops", no_argument, nullptr, 'o'},
                                                 {"row-ops", no_argument, nullptr, 'r'},
                                                 {"json", no_argument, nullptr, 'j'},
                                                 {"help", no_argument, nullptr, 'h'}}};
  Options options;
  for (int letter = 0; (letter = getopt_long(argc, argv, "ht:", known.data(), nullptr)) != -1;) {
    switch (letter) {
      case 's': options.shapes = split(optarg); break;
      case 'b': options.backend = optarg; break;
      case 'd': options.device_index = number<size_t>(optarg); break;
      case 'k': options.device.kernel_set = optarg; break;
      case 'p': options.precision = precision_named(optarg); break;
      case 't': options.device.threads = number<int>(optarg); break;
      case 'm': options.measures = split(optarg); break;
      case 'n': options.batch = std::max(1, number<int>(optarg)); break;
      case 'e': options.seconds = number<double>(optarg); break;
      case 'c': options.clip_seconds = number<double>(optarg); break;
      case 'f': options.peak = split(optarg); break;
      case 'o': options.ops = true; break;
      case 'r': options.row_ops = true; break;
      case 'j': options.json = true; break;
      case 'h': std::fputs(usage, stdout); std::exit(EXIT_SUCCESS);
      default: fail(ErrorCode::invalid_argument, "--help lists the options");
    }
  }
  if (optind < argc) fail(ErrorCode::invalid_argument, "'", argv[optind], "' is not an option; --help lists them");
  if (!options.peak.empty() && options.peak.size() != 2) fail(ErrorCode::invalid_argument, "--peak takes two numbers");
  if (options.ops && options.json) fail(ErrorCode::invalid_argument, "--ops prints tables, not JSON");
  return options;
}

std::unique_ptr<Device> open_device(Options& options) {
  for (const Backend& backend : all_backends()) {
    const auto same_letter = [](char a, char b) { return std::tolower(a) == b; };
    if (!std::ranges::equal(std::string_view(name_of(backend.id)), options.backend, same_letter)) continue;
    const std::vector<DeviceInfo> devices = backend.list_devices();
    if (options.device_index >= devices.size()) {
      fail(ErrorCode::unavailable, "there is no ", options.backend, " device ", options.device_index);
    }
    const DeviceInfo& info = devices[options.device_index];
    if (options.device.kernel_set.empty()) options.device.kernel_set = info.kernel_sets.front();
    if (options.seconds == 0) options.seconds = info.kind == DeviceKind::discrete_gpu ? 0.3 : 2;
    return backend.open(info, options.device);
  }
  fail(ErrorCode::invalid_argument, "there is no back end '", options.backend, "': use cpu, cuda or vulkan");
}

using Figures = std::vector<std::pair<std::string, double>>;

// A shared machine's speed drifts, so the peak is measured both before and after the pass.
template <class Peak, class Rate>
void add_share(Figures& figures, const std::string& peak_name, Peak peak, const std::string& share_name, Rate rate) {
  const double before = peak();
  const double reached = rate();
  const double mean_peak = (before + peak()) / 2;
  figures.emplace_back(peak_name, mean_peak / 1e9);
  figures.emplace_back(share_name, reached / mean_peak);
}

void add_shares_of_peaks(Figures& figures, TimedModel& model, const Device& device, const Options& options) {
  if (device.info().backend != BackendId::cpu) fail(ErrorCode::invalid_argument, "only the CPU's peaks are measured");
  CpuPeaks peaks(options.device.threads, bytes_beyond_caches(device));
  const double flops = model.encode_flops();
  const double bytes = model.step_bytes();
  add_share(
      figures, "peak_gflops", [&] { return peaks.flops(); }, "encode_share",
      [&] { return flops / model.encode_seconds(); });
  add_share(
      figures, "peak_gb_per_s", [&] { return peaks.bytes_a_second(); }, "step_share",
      [&] { return bytes / model.step_seconds(1); });
}

Figures measure(TimedModel& model, const Device& device, const Options& options) {
  Figures figures;
  for (const std::string& name : options.measures.empty() ? split("encode,step,prefill,beam") : options.measures) {
    if (name == "encode") {
      figures.emplace_back("encode_ms", 1e3 * model.encode_seconds());
    } else if (name == "upload") {
      figures.emplace_back("upload_and_encode_ms", 1e3 * model.encode_seconds(TimedModel::Upload::included));
    } else if (name == "step") {
      figures.emplace_back("step_ms", 1e3 * model.step_seconds(1));
    } else if (name == "prefill") {
      figures.emplace_back("prefill_ms", 1e3 * model.prefill_seconds());
    } else if (name == "beam") {
      figures.emplace_back("beam_step_ms", 1e3 * model.step_seconds(default_beams));
    } else if (name == "peaks") {
      add_shares_of_peaks(figures, model, device, options);
    } else {
      fail(ErrorCode::invalid_argument, "there is nothing called '", name, "' to measure");
    }
  }
  if (options.batch > 1) {
    figures.emplace_back("batch", options.batch);
    figures.emplace_back("batch_step_ms", 1e3 * model.batch_step_seconds());
    figures.emplace_back("times_real_time", model.batch_speed());
  }
  figures.emplace_back("load_ms", 1e3 * model.load_seconds());
  figures.emplace_back("memory_mb", model.bytes_held() / 1e6);
  return figures;
}

Figures measure(TimedEncoder& encoder, const Options& options) {
  Figures figures{{"encode_ms", 1e3 * encoder.encode_seconds()}};
  if (std::ranges::count(options.measures, "upload") > 0) {
    figures.emplace_back("upload_and_encode_ms", 1e3 * encoder.upload_and_encode_seconds());
  }
  figures.emplace_back("load_ms", 1e3 * encoder.load_seconds());
  figures.emplace_back("memory_mb", encoder.bytes_held() / 1e6);
  return figures;
}

Figures measure(TimedParakeet& model, const parakeet::Config& config, const Options& options) {
  const std::map<std::string, double (TimedParakeet::*)(int)> timers = {{"encode", &TimedParakeet::encode_seconds},
                                                                        {"step", &TimedParakeet::step_seconds},
                                                                        {"stream", &TimedParakeet::stream_seconds}};
  const char* const usual = config.is_cache_aware()  ? "encode,step,stream"
                            : config.is_transducer() ? "encode,step"
                                                     : "encode";
  Figures figures;
  for (const std::string& name : options.measures.empty() ? split(usual) : options.measures) {
    if (!timers.contains(name)) fail(ErrorCode::invalid_argument, "there is nothing called '", name, "' to measure");
    const auto timer = timers.at(name);
    figures.emplace_back(name + "_ms", 1e3 * (model.*timer)(1));
    if (options.batch > 1) figures.emplace_back(concat("batch_", name, "_ms"), 1e3 * (model.*timer)(options.batch));
  }
  figures.emplace_back("load_ms", 1e3 * model.load_seconds());
  figures.emplace_back("memory_mb", model.bytes_held() / 1e6);
  return figures;
}

void print(const std::string& shape, const Figures& figures, const Device& device, const Options& options) {
  if (options.json) {
    std::printf(R"({"shape": "%s", "backend": "%s", "device": "%s", "kernels": "%s", "precision": "%s")", shape.c_str(),
                options.backend.c_str(), device.info().name.c_str(), options.device.kernel_set.c_str(),
                name_of(options.precision));
  } else {
    std::printf("%-15s", shape.c_str());
  }
  for (const auto& [name, value] : figures)
    std::printf(options.json ? R"(, "%s": %.4g)" : "  %s %.4g", name.c_str(), value);
  std::puts(options.json ? "}" : "");
  std::fflush(stdout);
}

void run(Options options) {
  const std::unique_ptr<Device> device = open_device(options);
  if (!options.json) {
    std::printf("%s, %s kernels, %s\n", device->info().name.c_str(), options.device.kernel_set.c_str(),
                name_of(options.precision));
  }
  if (options.row_ops) return print_row_ops(*device, options.precision, options.json);
  Throughput peak = device->throughput(options.precision);
  if (!options.peak.empty()) peak = {1e12 * number<double>(options.peak[0]), 1e9 * number<double>(options.peak[1])};
  for (const std::string& shape : options.shapes) {
    if (const std::optional<parakeet::Config> config = parakeet::published_config(shape)) {
      TimedParakeet model(*device, *config, options.precision, options.clip_seconds, options.batch, options.seconds);
      print(shape, measure(model, *config, options), *device, options);
      if (options.ops) model.print_ops(options.batch, peak);
      continue;
    }
    if (const std::unique_ptr<ModelFiles> files = encoder_of_shape(shape)) {
      TimedEncoder encoder(*device, *files, options.precision, options.clip_seconds, options.seconds);
      print(shape, measure(encoder, options), *device, options);
      if (options.ops) encoder.print_ops(peak);
      continue;
    }
    TimedModel model(*device, shape, options.precision, options.batch, options.seconds);
    print(shape, measure(model, *device, options), *device, options);
    if (options.ops) model.print_ops(peak);
  }
}

}  // namespace
}  // namespace pinna::bench

int main(int argc, char** argv) {
  try {
    pinna::bench::run(pinna::bench::parse(argc, argv));
    return EXIT_SUCCESS;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "pinna-bench: %s\n", error.what());
    return EXIT_FAILURE;
  }
}
