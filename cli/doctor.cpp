// The `doctor` subcommand, which prints what a bug report needs. Each line is printed as soon as it is known, so that
// if a driver crashes, the report ends with its name.
#include <uv.h>

#include "cli/commands.h"
#include "cli/common/failure.h"
#include "cli/common/names.h"
#include "cli/common/text.h"
#include "cli/console.h"
#include "cli/session.h"

namespace pinna::demo {
namespace {

// A pinna_device lasts only until the next event.
struct ListedDevice {
  pinna_backend backend;
  int32_t index;
  std::string description;
  std::string kernel_sets;
};

ListedDevice listed(const pinna_device& device) {
  const char* backend = backend_names.at(device.backend);
  if (device.unavailable != nullptr) {
    return {.description = fmt::format("{}: unavailable: {}", backend, single_line(device.unavailable))};
  }
  std::string description = fmt::format("{} {}: {} ({}, {})", backend, device.index, device.name,
                                        device_kind_names.at(device.kind), byte_size(device.memory_bytes));
  if (*device.driver != '\0') description += fmt::format("\n  driver: {}", single_line(device.driver));
  return {device.backend, device.index, description, device.kernel_sets};
}

// Returns whether every kernel passed.
bool print_check(const pinna_device_check& check) {
  bool passed = true;
  std::string errors;
  for (const pinna_kernel_error& kernel : Items<pinna_kernel_error>(check.kernels)) {
    const bool right = kernel.error <= kernel.tolerance;
    passed = passed && right;
    errors += fmt::format("    {:<30}{:.1e}{}\n", kernel.name, kernel.error, right ? "" : "  WRONG");
  }
  print(fmt::format("self-test {}; {:.0f} GFLOP/s, {:.0f} GB/s\n{}", passed ? "passed" : "FAILED", check.flops / 1e9,
                    check.bytes_per_second / 1e9, errors));
  return passed;
}

bool check_kernel_set(Session& session, const ListedDevice& device, const std::string& kernel_set) {
  print(fmt::format("  {}: ", kernel_set));
  try {
    const pinna_job job = session.engine().check_device(device.backend, device.index, kernel_set.c_str());
    return print_check(*session.finish(job).device_check);
  } catch (const Failure& failure) {
    print(fmt::format("FAILED: {}\n", single_line(failure.what())));
    return false;
  }
}

}  // namespace

bool run_doctor(const Arguments& arguments) {
  uv_utsname_t system{};
  uv_os_uname(&system);
  print(fmt::format("pinna {} on {} {} ({})\n", pinna_version(), system.sysname, system.release, system.machine));
  print("A kernel's figure is its largest difference from the CPU's exact result, relative to that result's size.\n");

  Session session(arguments);
  std::vector<ListedDevice> all;
  for (const pinna_device& device : devices(session.finish(session.engine().list_devices())))
    all.push_back(listed(device));
  bool passed = true;
  for (const ListedDevice& device : all) {
    print(fmt::format("\n{}\n", device.description));
    for (const std::string_view kernel_set : split(device.kernel_sets, " ")) {
      passed = check_kernel_set(session, device, std::string(kernel_set)) && passed;
    }
  }
  return passed;
}

}  // namespace pinna::demo
