#include "backends/cuda/driver.h"

#include <algorithm>
#include <array>

#include "core/error.h"
#include "platform/driver_libraries.h"
#include "platform/shared_library.h"

namespace pinna::cuda {
namespace {

// A driver runs the machine code of any toolkit with the same major version. CUDA 12.4 is the oldest release that Pinna
// supports.
constexpr int oldest_version = std::max(12040, CUDA_VERSION / 1000 * 1000);

std::string version_text(int version) { return concat(version / 1000, ".", version % 1000 / 10); }

SharedLibrary open_library() {
  try {
    return SharedLibrary(cuda_driver_libraries);
  } catch (const Error& error) {
    fail(ErrorCode::unavailable, "no NVIDIA driver is installed (", error.what(), ")");
  }
}

template <class Function>
void find(const SharedLibrary& library, const char* name, Function& function) {
  function = reinterpret_cast<Function>(library.find(name));
  if (function == nullptr) fail(ErrorCode::unavailable, "the NVIDIA driver has no ", name);
}

void require_recent(const SharedLibrary& library) {
  decltype(&cuDriverGetVersion) get_version = nullptr;
  find(library, "cuDriverGetVersion", get_version);
  int version = 0;
  if (get_version(&version) == CUDA_SUCCESS && version < oldest_version) {
    fail(ErrorCode::unavailable, "the NVIDIA driver is too old: it runs CUDA ", version_text(version),
         ", and this build of Pinna needs ", version_text(oldest_version));
  }
}

// CUDA tells only which release of itself the driver supports. The driver's own version comes from NVML, which every
// driver installs. The result ends in a space, or is empty.
std::string nvidia_driver_version() {
  try {
    const SharedLibrary library(nvml_libraries);
    int (*start)() = nullptr;
    int (*get_version)(char*, unsigned) = nullptr;
    int (*stop)() = nullptr;
    find(library, "nvmlInit_v2", start);
    find(library, "nvmlSystemGetDriverVersion", get_version);
    find(library, "nvmlShutdown", stop);
    std::array<char, 80> text{};
    if (start() != 0) return {};
    get_version(text.data(), text.size() - 1);
    stop();
    return concat(text.data(), " ");
  } catch (const Error&) {
    return {};
  }
}

std::string reason_for(const Driver& driver, CUresult result) {
  const char* reason = nullptr;
  driver.cuGetErrorString(result, &reason);
  return reason != nullptr ? reason : concat("error ", static_cast<int>(result));
}

}  // namespace

Driver::Driver() {
  const SharedLibrary library = open_library();
  require_recent(library);
#define PINNA_QUOTE(name) #name
#define PINNA_FIND(name) find(library, PINNA_QUOTE(name), name);
  PINNA_CUDA_FUNCTIONS(PINNA_FIND)
#undef PINNA_FIND
#undef PINNA_QUOTE
  if (const CUresult result = cuInit(0); result != CUDA_SUCCESS) {
    fail(ErrorCode::unavailable, "the NVIDIA driver could not start: ", reason_for(*this, result));
  }
}

void Driver::check(CUresult result, const char* action) const {
  if (result == CUDA_SUCCESS) return;
  fail(result == CUDA_ERROR_OUT_OF_MEMORY ? ErrorCode::out_of_memory : ErrorCode::device, "CUDA could not ", action,
       ": ", reason_for(*this, result));
}

std::string Driver::version() const {
  int version = 0;
  check(cuDriverGetVersion(&version), "tell its version");
  return concat("NVIDIA ", nvidia_driver_version(), "(CUDA ", version_text(version), ")");
}

int Driver::attribute(CUdevice device, CUdevice_attribute which) const {
  int value = 0;
  check(cuDeviceGetAttribute(&value, which, device), "describe the GPU");
  return value;
}

}  // namespace pinna::cuda
