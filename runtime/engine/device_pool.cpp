#include "engine/device_pool.h"

#include <algorithm>

#include "core/text.h"
#include "scheduling/measured_rates.h"

namespace pinna {
namespace {

// Lists discrete GPUs first, then integrated ones, then software ones. Devices of one kind keep the driver's order.
std::vector<DeviceInfo> best_first(std::vector<DeviceInfo> devices) {
  std::ranges::stable_sort(devices, {}, &DeviceInfo::kind);
  return devices;
}

DeviceInfo named_device(const std::vector<DeviceInfo>& devices, int index) {
  const auto found = index < 0 ? devices.begin() : std::ranges::find(devices, index, &DeviceInfo::index);
  if (found == devices.end()) {
    fail(ErrorCode::unavailable, "there is no device ", index, ", only ", devices.size(), ", counted from 0");
  }
  return *found;
}

// Tells whether the error may be the device's fault, so that another device is worth a try. A damaged model is not.
bool blames_device(const Error& error) {
  return error.code() == ErrorCode::unavailable || error.code() == ErrorCode::device ||
         error.code() == ErrorCode::out_of_memory || error.code() == ErrorCode::limit;
}

bool still_works(DeviceQueue& queue, const JobContext& job_context) {
  try {
    const Tensor word = queue.device().tensor(DType::f32, 1, 1);
    float value = 0;
    DeviceLock(queue, job_context).device().download(word, &value);
    return true;
  } catch (const Error& error) {
    if (!blames_device(error)) throw;
    return false;
  }
}

// Estimates the time of a typical job: Whisper base encoding one window and decoding 100 tokens.
double typical_seconds(const Throughput& rates) {
  constexpr double encoder_flops = 1e11;
  constexpr double decoder_bytes = 1e10;
  constexpr double ops = 5000;
  return encoder_flops / rates.flops + decoder_bytes / rates.bytes + ops * rates.op_seconds;
}

DriverHistory::Key driver_start(const Backend& backend) { return DriverHistory::key(backend.id, "start"); }
DriverHistory::Key device_start(const DeviceInfo& info) { return DriverHistory::key(info, "start"); }

}  // namespace

const Backend& DevicePool::backend_with(BackendId id) const {
  const auto found = std::ranges::find(backends_, id, &Backend::id);
  if (found == backends_.end()) fail(ErrorCode::unavailable, "the engine was made without it");
  return *found;
}

// Listing a back end's GPUs loads their drivers, which is the first chance for one to crash.
std::vector<DeviceInfo> DevicePool::list_devices(const Backend& backend) {
  if (backend.id == BackendId::cpu) return backend.list_devices();
  std::vector<DeviceInfo> devices;
  history_.watch(driver_start(backend), [&] { devices = backend.list_devices(); });
  return devices;
}

void DevicePool::refuse_if_crashed(const DriverHistory::Key& start) {
  const std::lock_guard lock(crashes_mutex_);
  if (!skipped_starts_.contains(start.name)) skipped_starts_[start.name] = history_.should_skip(start);
  if (skipped_starts_[start.name]) {
    fail(ErrorCode::unavailable,
         "the program died while it was starting this driver; name the back end to try it again");
  }
}

void DevicePool::refuse_if_slower_than_cpu(const DeviceInfo& info, const std::function<Throughput()>& rates,
                                           const JobContext& job_context) {
  const auto find_faster = [&] {
    const double gpu_seconds = typical_seconds(rates());
    return gpu_seconds < typical_seconds(measure_rates(*make_cpu_queue(), job_context)) ? "gpu" : "cpu";
  };
  DriverHistory::Key key = DriverHistory::key(info, "faster");
  key.version += concat(" ", options_.threads);
  if (history_.recall(key, find_faster) == "cpu") fail(ErrorCode::unavailable, "it is slower than the CPU");
}

std::vector<DeviceEntry> DevicePool::list() {
  std::vector<DeviceEntry> entries;
  for (const Backend& backend : backends_) {
    try {
      refuse_if_crashed(driver_start(backend));
      for (DeviceInfo& info : list_devices(backend)) entries.push_back({std::move(info)});
    } catch (const Error& error) {
      entries.push_back({{.backend = backend.id, .index = -1}, valid_utf8(error.what())});
    }
  }
  return entries;
}

void DevicePool::use_device(const DeviceChoice& choice, const Use& use, Listener& listener,
                            const JobContext& job_context) {
  if (!choice.backend) {
    use_any(use, listener, job_context);
    return;
  }
  try {
    const Backend& backend = backend_with(*choice.backend);
    const DeviceInfo info = named_device(best_first(list_devices(backend)), choice.index);
    use_watched(use, choice.kernel_set.empty() ? open_working(backend, info, listener, job_context)
                                               : open(backend, info, choice.kernel_set, job_context));
  } catch (const Error& error) {
    if (!blames_device(error)) throw;
    fail(error.code(), "the ", name_of(*choice.backend), " back end cannot be used: ", error.what());
  }
}

void DevicePool::use_any(const Use& use, Listener& listener, const JobContext& job_context) {
  for (const Backend& backend : backends_) {
    std::vector<DeviceInfo> devices;
    try {
      refuse_if_crashed(driver_start(backend));
      devices = best_first(list_devices(backend));
    } catch (const Error& error) {
      listener.on_warning(concat("not using ", name_of(backend.id), ": ", error.what()));
    }
    for (const DeviceInfo& info : devices) {
      try {
        if (info.kind == DeviceKind::software_gpu) fail(ErrorCode::unavailable, "it is software, slower than the CPU");
        refuse_if_crashed(device_start(info));
        std::shared_ptr<DeviceQueue> queue;
        const auto opened = [&] { return queue ? queue : queue = open_working(backend, info, listener, job_context); };
        if (info.kind == DeviceKind::integrated_gpu) {
          refuse_if_slower_than_cpu(
              info, [&] { return opened()->device().throughput(Precision::balanced); }, job_context);
        }
        use_watched(use, opened());
        return;
      } catch (const Error& error) {
        if (!blames_device(error) || info.kind == DeviceKind::cpu) throw;
        listener.on_warning(concat("not using ", name_of(backend.id), " on ", info.name, ": ", error.what()));
      }
    }
  }
  fail(ErrorCode::unavailable, "no back end can run here");
}

// A model's load has the driver compile its kernels, which is as likely to crash it as the self-test is.
void DevicePool::use_watched(const Use& use, const std::shared_ptr<DeviceQueue>& queue) {
  const DeviceInfo& info = queue->device().info();
  if (info.kind == DeviceKind::cpu) return use(queue);
  history_.watch(device_start(info), [&] { use(queue); });
}

// Opens the device with the first of its kernel sets that passes the self-test. A driver that gets its newest features
// wrong may still run the plainer kernels.
std::shared_ptr<DeviceQueue> DevicePool::open_working(const Backend& backend, const DeviceInfo& info,
                                                      Listener& listener, const JobContext& job_context) {
  for (size_t index = 0;; ++index) {
    try {
      return open(backend, info, info.kernel_sets.at(index), job_context);
    } catch (const Error& error) {
      if (error.code() != ErrorCode::device || index + 1 == info.kernel_sets.size()) throw;
      listener.on_warning(
          concat("not using the ", info.kernel_sets[index], " kernels on ", info.name, ": ", error.what()));
    }
  }
}

std::shared_ptr<DeviceQueue> DevicePool::open(const Backend& backend, const DeviceInfo& info,
                                              const std::string& kernel_set, const JobContext& job_context) {
  const SlotPool::Lease lock(opening_, job_context.request());
  Opened& opened = opened_[{backend.id, info.index, kernel_set}];
  std::shared_ptr<DeviceQueue>& kept = opened.ready;
  const bool gpu = info.kind != DeviceKind::cpu;
  // A GPU may have been lost since its last use, and is then opened anew.
  if (kept && (!gpu || still_works(*kept, job_context))) return kept;
  kept = nullptr;
  if (!gpu) return kept = make_queue(backend, info, kernel_set);

  history_.watch(device_start(info), [&] {
    if (!opened.unproven) opened.unproven = make_queue(backend, info, kernel_set);
    try {
      prove(*opened.unproven, kernel_set, job_context);
    } catch (const Error& error) {
      if (error.code() != ErrorCode::cancelled) opened.unproven = nullptr;
      throw;
    }
    kept = std::move(opened.unproven);
  });
  return kept;
}

std::shared_ptr<DeviceQueue> DevicePool::make_queue(const Backend& backend, const DeviceInfo& info,
                                                    const std::string& kernel_set) const {
  if (std::ranges::find(info.kernel_sets, kernel_set) == info.kernel_sets.end()) {
    fail(ErrorCode::unavailable, info.name, " has no kernel set \"", kernel_set,
         "\", only: ", join(info.kernel_sets, " "));
  }
  DeviceOptions options = options_;
  options.kernel_set = kernel_set;
  return std::make_shared<DeviceQueue>(backend.open(info, options), slice_seconds_, options.yields_to_app);
}

std::shared_ptr<DeviceQueue> DevicePool::make_cpu_queue() const {
  const Backend& cpu = backend_with(BackendId::cpu);
  const DeviceInfo info = cpu.list_devices().front();
  return make_queue(cpu, info, info.kernel_sets.front());
}

// The rates are measured anew in each process, since they also depend on power settings and on the app's own load.
void DevicePool::prove(DeviceQueue& gpu, const std::string& kernel_set, const JobContext& job_context) {
  const std::string failed = history_.recall(DriverHistory::key(gpu.device().info(), kernel_set + ".self-test"), [&] {
    return failed_kernels(run_self_test(gpu, *make_cpu_queue(), job_context));
  });
  if (!failed.empty()) fail(ErrorCode::device, "it failed its self-test, with wrong results in: ", failed);
  gpu.device().calibrate(measure_rates(gpu, job_context));
}

DeviceCheck DevicePool::check(const DeviceChoice& choice, const JobContext& job_context) {
  if (!choice.backend) fail(ErrorCode::invalid_argument, "a device to check needs its back end to be named");
  const Backend& backend = backend_with(*choice.backend);
  const DeviceInfo info = named_device(best_first(list_devices(backend)), choice.index);
  const auto queue =
      make_queue(backend, info, choice.kernel_set.empty() ? info.kernel_sets.front() : choice.kernel_set);
  return {run_self_test(*queue, *make_cpu_queue(), job_context), measure_rates(*queue, job_context)};
}

}  // namespace pinna
