#include "engine/device_pool.h"

#include <algorithm>

#include "core/text.h"

namespace pinna {
namespace {

// Lists discrete GPUs first, then integrated ones, then software ones. Devices of one kind keep the driver's order.
std::vector<DeviceInfo> best_first(const Backend& backend) {
  std::vector<DeviceInfo> devices = backend.list_devices();
  std::ranges::stable_sort(devices, {}, &DeviceInfo::kind);
  return devices;
}

DeviceInfo named_device(const Backend& backend, int index) {
  const std::vector<DeviceInfo> devices = best_first(backend);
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
    self_test(queue, job_context);
    return true;
  } catch (const Error& error) {
    if (!blames_device(error)) throw;
    return false;
  }
}

}  // namespace

std::vector<DeviceEntry> DevicePool::list() const {
  std::vector<DeviceEntry> entries;
  for (const Backend& backend : backends_) {
    try {
      for (DeviceInfo& info : backend.list_devices()) entries.push_back({std::move(info)});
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
  const auto backend = std::ranges::find(backends_, *choice.backend, &Backend::id);
  try {
    if (backend == backends_.end()) fail(ErrorCode::unavailable, "the engine was made without it");
    const DeviceInfo info = named_device(*backend, choice.index);
    use(choice.kernel_set.empty() ? open_working(*backend, info, listener, job_context)
                                  : open(*backend, info, choice.kernel_set, job_context));
  } catch (const Error& error) {
    if (!blames_device(error)) throw;
    fail(error.code(), "the ", name_of(*choice.backend), " back end cannot be used: ", error.what());
  }
}

void DevicePool::use_any(const Use& use, Listener& listener, const JobContext& job_context) {
  for (const Backend& backend : backends_) {
    std::vector<DeviceInfo> devices;
    try {
      devices = best_first(backend);
    } catch (const Error& error) {
      listener.on_warning(concat("not using ", name_of(backend.id), ": ", error.what()));
    }
    for (const DeviceInfo& info : devices) {
      try {
        if (info.kind == DeviceKind::software_gpu) fail(ErrorCode::unavailable, "it is software, slower than the CPU");
        use(open_working(backend, info, listener, job_context));
        return;
      } catch (const Error& error) {
        if (!blames_device(error) || info.kind == DeviceKind::cpu) throw;
        listener.on_warning(concat("not using ", name_of(backend.id), " on ", info.name, ": ", error.what()));
      }
    }
  }
  fail(ErrorCode::unavailable, "no back end can run here");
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
  if (std::ranges::find(info.kernel_sets, kernel_set) == info.kernel_sets.end()) {
    fail(ErrorCode::unavailable, info.name, " has no kernel set \"", kernel_set,
         "\", only: ", join(info.kernel_sets, " "));
  }
  const SlotPool::Lease lock(opening_, job_context.request());
  std::shared_ptr<DeviceQueue>& kept = opened_[{backend.id, info.index, kernel_set}];
  const bool gpu = info.kind != DeviceKind::cpu;
  // A GPU may have been lost since its last use, so it is tested again, and opened anew if the test fails.
  if (kept && (!gpu || still_works(*kept, job_context))) return kept;
  kept = nullptr;

  DeviceOptions options = options_;
  options.kernel_set = kernel_set;
  kept = std::make_shared<DeviceQueue>(backend.open(info, options), slice_seconds_, options.yields_to_app);
  try {
    if (gpu) self_test(*kept, job_context);
  } catch (const Error& error) {
    // After a cancel the device stays open, because closing it would wait for the kernels that it is compiling.
    if (error.code() != ErrorCode::cancelled) kept = nullptr;
    throw;
  }
  return kept;
}

}  // namespace pinna
