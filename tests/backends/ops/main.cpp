// pinna-test-ops compares every op, on every device and kernel set, with a reference that computes in f64.
#include <getopt.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <cstring>

#include "backends/backends.h"
#include "backends/ops/suite.h"
#include "compute/operands.h"
#include "core/error.h"

namespace pinna::test {
namespace {

constexpr int exit_not_run = 2;
constexpr int exit_skipped = 77;

constexpr const char* usage = R"(Usage: pinna-test-ops [OPTION]...
Sets of cases, in any combination:
  --ops              every op at awkward shapes, and in the layers of small models (the default)
  --small            the same without the layers; for emulators
  --large            the ops, and a model of random weights, at the larger models' widths; for GPUs
  --huge             tensors of more than 2^31 elements, which take 7 GB
  --speech           a real model on real speech, against exact on the CPU
Options:
  --backend LIST     of cpu, cuda and vulkan (default: all that are present, but for software Vulkan)
  --hardware         skip Vulkan if it has only a software device
  --kernels LIST     kernel sets (default: all of each device; "default" is each device's first)
  --precision LIST   of exact, balanced and fast
  --require LIST     back ends that must run
  --model PATH       for --speech (default: the tests' whisper-tiny)
  --packed FILE      for --speech: test this packed copy of the model against the original
  --clips FOLDER     for --speech: the first 30 s of each file there (default: five sentences)
  --only TEXT        cases with this in their name
  --shard I/N        every N-th case, from the I-th (counted from 0)
  --seed N           other random shapes and values
  --threads N        of the CPU back end (default 2)
  --verbose          name each case before it runs
)";

struct Options {
  std::string backends;
  std::string kernels;
  std::string required;
  std::set<std::string> sets;
  SpeechInputs speech;
  int threads = 2;
  bool hardware_only = false;
  SuiteOptions suite;
};

bool lists(const std::string& list, std::string name) {
  std::ranges::transform(name, name.begin(), [](unsigned char letter) { return std::tolower(letter); });
  return concat(",", list, ",").find(concat(",", name, ",")) != std::string::npos;
}

Options parse(int argc, char** argv) {
  static constexpr std::array<option, 19> known{{{"ops", no_argument, nullptr, 'c'},
                                                 {"backend", required_argument, nullptr, 'b'},
                                                 {"kernels", required_argument, nullptr, 'k'},
                                                 {"precision", required_argument, nullptr, 'p'},
                                                 {"require", required_argument, nullptr, 'r'},
                                                 {"small", no_argument, nullptr, 'c'},
                                                 {"large", no_argument, nullptr, 'c'},
                                                 {"huge", no_argument, nullptr, 'c'},
                                                 {"speech", no_argument, nullptr, 'c'},
                                                 {"model", required_argument, nullptr, 'm'},
                                                 {"packed", required_argument, nullptr, 'P'},
                                                 {"clips", required_argument, nullptr, 'f'},
                                                 {"only", required_argument, nullptr, 'o'},
                                                 {"shard", required_argument, nullptr, 'n'},
                                                 {"seed", required_argument, nullptr, 's'},
                                                 {"threads", required_argument, nullptr, 't'},
                                                 {"hardware", no_argument, nullptr, 'h'},
                                                 {"verbose", no_argument, nullptr, 'v'}}};
  Options options;
  SuiteOptions& suite = options.suite;
  for (int letter = 0, index = 0; (letter = getopt_long(argc, argv, "", known.data(), &index)) != -1;) {
    const std::string value = optarg != nullptr ? optarg : "";
    switch (letter) {
      case 'b': options.backends = value; break;
      case 'k': options.kernels = value; break;
      case 'p': std::erase_if(suite.precisions, [&](Precision at) { return !lists(value, name_of(at)); }); break;
      case 'r': options.required = value; break;
      case 'c': options.sets.insert(known.at(index).name); break;
      case 'm': options.speech.model = value; break;
      case 'P': options.speech.packed = value; break;
      case 'f': options.speech.clips = value; break;
      case 'o': suite.only = value; break;
      case 'n':
        suite.shard = std::stoi(value);
        suite.shards = std::max(1, std::stoi(value.substr(value.find('/') + 1)));
        break;
      case 's': suite.seed = std::stoull(value); break;
      case 't': options.threads = std::stoi(value); break;
      case 'h': options.hardware_only = true; break;
      case 'v': suite.verbose = true; break;
      default: fail(ErrorCode::invalid_argument, usage);
    }
  }
  if (optind < argc) fail(ErrorCode::invalid_argument, usage);
  return options;
}

// Mesa installs a software Vulkan device, which is slow. It is used only if that is allowed and there is no real GPU.
std::vector<DeviceInfo> devices_of(const Backend& backend, bool software_allowed) {
  try {
    std::vector<DeviceInfo> devices = backend.list_devices();
    const auto software = [](const DeviceInfo& info) { return info.kind == DeviceKind::software_gpu; };
    if (!software_allowed || !std::ranges::all_of(devices, software)) std::erase_if(devices, software);
    if (devices.empty()) std::printf("%s is skipped: it has only a software device\n", name_of(backend.id));
    return devices;
  } catch (const Error& error) {
    if (error.code() != ErrorCode::unavailable) throw;
    std::printf("%s is skipped: %s\n", name_of(backend.id), error.what());
    return {};
  }
}

std::vector<Target> open_targets(const Options& options, bool& all_opened) {
  std::vector<Target> targets;
  for (const Backend& backend : all_backends()) {
    if (!options.backends.empty() && !lists(options.backends, name_of(backend.id))) continue;
    for (const DeviceInfo& info : devices_of(backend, !options.backends.empty() && !options.hardware_only)) {
      for (const std::string& kernels : info.kernel_sets) {
        const bool is_default = kernels == info.kernel_sets.front() && lists(options.kernels, "default");
        if (!options.kernels.empty() && !lists(options.kernels, kernels) && !is_default) continue;
        const std::string kernel_set = kernel_set_name(info, kernels);
        const std::string name = info.index > 0 ? concat(kernel_set, "#", info.index) : kernel_set;
        std::printf("%s is %s\n", name.c_str(), info.name.c_str());
        try {
          std::unique_ptr<Device> device = backend.open(info, {.threads = options.threads, .kernel_set = kernels});
          targets.push_back({name, kernel_set, std::make_unique<DeviceQueue>(std::move(device), 0)});
        } catch (const Error& error) {
          std::printf("FAIL %s does not open: %s\n", name.c_str(), error.what());
          all_opened = false;
        }
      }
    }
  }
  return targets;
}

std::unique_ptr<DeviceQueue> open_baseline(const Options& options) {
  const std::vector<Backend> backends = all_backends();
  const Backend& cpu = *std::ranges::find(backends, BackendId::cpu, &Backend::id);
  return std::make_unique<DeviceQueue>(cpu.open(cpu.list_devices().front(), {.threads = options.threads}), 0);
}

void check_required(const std::string& required, const std::vector<Target>& targets) {
  for (size_t start = 0, end = 0; start < required.size(); start = end + 1) {
    end = std::min(required.find(',', start), required.size());
    const std::string name = required.substr(start, end - start);
    const auto runs = [&](const Target& target) { return lists(name, name_of(target.device().info().backend)); };
    if (std::ranges::none_of(targets, runs)) fail(ErrorCode::unavailable, name, " is required, but cannot run");
  }
}

void run_layer_cases(Suite& suite) {
  run_encoder_cases(suite, 384, 256, 1);
  run_encoder_cases(suite, 128, 1500, 1);
  run_encoder_cases(suite, 128, 330, 2);
  run_decoder_cases(suite, 384, {1, 5}, {8});
  run_decoder_cases(suite, 128, {2, 4, 8, 10, 20, 40}, {32, 100, 256});
  for (const int64_t width : {128, 132}) run_block_boundary_cases(suite, width, 70);
  run_logits_case(suite, 128);
}

void run_op_cases(Suite& suite, bool with_layers) {
  run_matmul_cases(suite);
  run_attention_cases(suite);
  if (with_layers) run_layer_cases(suite);
  run_decoding_cases(suite);
  run_transducer_cases(suite);
  run_row_cases(suite);
  run_elementwise_cases(suite);
  run_convolution_cases(suite);
  run_masked_attention_cases(suite);
  run_statistics_cases(suite);
}

void run_large_cases(Suite& suite, DeviceQueue& baseline) {
  run_random_model_case(suite, baseline);
  for (const int64_t width : {384, 512, 768, 1280}) {
    run_encoder_cases(suite, width, 1500, 1);
    run_decoder_cases(suite, width, {1, 5, 20}, {256});
  }
  run_encoder_cases(suite, 1280, 1500, 2);
  run_encoder_cases(suite, 1280, 512, 1);
  run_encoder_cases(suite, 1024, 399, 16);
  run_large_attention_cases(suite);
  run_decoder_cases(suite, 1280, {2, 4, 8, 10, 40, 64}, {8, 64});
  for (const int64_t width : {384, 1024, 1280}) {
    for (const int64_t rows : {33, 401}) run_block_boundary_cases(suite, width, rows);
  }
  for (const int64_t width : {512, 1280}) run_logits_case(suite, width);
}

int run(const Options& options) {
  bool all_opened = true;
  std::vector<Target> targets = open_targets(options, all_opened);
  check_required(options.required, targets);
  if (targets.empty()) return all_opened ? exit_skipped : EXIT_FAILURE;
  Suite suite(std::move(targets), options.suite);
  if (options.sets.empty() || options.sets.contains("ops")) run_op_cases(suite, true);
  if (options.sets.contains("small")) run_op_cases(suite, false);
  if (options.sets.contains("large")) run_large_cases(suite, *open_baseline(options));
  if (options.sets.contains("huge")) run_huge_cases(suite);
  if (options.sets.contains("speech")) {
    run_speech_cases(suite, *open_baseline(options), options.speech);
  }
  suite.print_errors();
  return all_opened && suite.failures() == 0 && suite.checks() > 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}

}  // namespace
}  // namespace pinna::test

int main(int argc, char** argv) {
  try {
    return pinna::test::run(pinna::test::parse(argc, argv));
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return pinna::test::exit_not_run;
  }
}
