// A real driver, one of whose functions is made to fail.
#include <mutex>
#include <utility>

#include "backends/vulkan/device.h"
#include "backends/vulkan/small_programs.h"
#include "support/refusal.h"

namespace pinna::test {
namespace {

// Vulkan's functions take no context of the caller's, so this is global.
struct Fault {
  std::string_view function;
  VkResult result = VK_SUCCESS;
  PFN_vkGetDeviceProcAddr find = nullptr;
  PFN_vkVoidFunction real = nullptr;
} fault;
std::mutex stall;  // whoever holds it holds the function up

template <class... Arguments>
VkResult VKAPI_CALL faulty(Arguments... arguments) {
  const std::lock_guard lock(stall);
  if (fault.result != VK_SUCCESS) return fault.result;
  return reinterpret_cast<VkResult(VKAPI_PTR*)(Arguments...)>(fault.real)(arguments...);
}

template <class Function>
PFN_vkVoidFunction VKAPI_CALL find_with_fault(VkDevice device, const char* name) {
  if (name != fault.function) return fault.find(device, name);
  fault.real = fault.find(device, name);
  return reinterpret_cast<PFN_vkVoidFunction>(static_cast<Function>(faulty));
}

// The function works until `fault.result` is set.
template <class Function>
std::unique_ptr<Device> open_with_fault(std::string_view function) {
  const auto instance = std::make_shared<vulkan::Instance>();
  fault = {.function = function, .find = std::exchange(instance->vkGetDeviceProcAddr, find_with_fault<Function>)};
  return vulkan::open_device(vulkan::find_adapters(instance).front(), {});
}

TEST_CASE("a lost device is an error, at once and ever after") {
  const auto device = open_with_fault<PFN_vkQueueSubmit>("vkQueueSubmit");
  check_adds(*device);
  fault.result = VK_ERROR_DEVICE_LOST;
  check_refused([&] { check_adds(*device); }, ErrorCode::device, {"the device was lost"});
  fault.result = VK_SUCCESS;
  check_refused([&] { check_adds(*device); }, ErrorCode::device, {"failed earlier"});
  check_refused([&] { device->wait(); }, ErrorCode::device, {"failed earlier"});
}

TEST_CASE("exhausted memory leaves the device usable") {
  const auto device = open_with_fault<PFN_vkAllocateMemory>("vkAllocateMemory");
  fault.result = VK_ERROR_OUT_OF_DEVICE_MEMORY;
  check_refused([&] { device->allocate(1000); }, ErrorCode::out_of_memory, {"the device is out of memory"});
  fault.result = VK_SUCCESS;
  check_refused([&] { device->allocate(device->info().memory_bytes + 1); }, ErrorCode::out_of_memory,
                {"larger than the memory"});
  check_adds(*device);
}

TEST_CASE("a kernel that the driver cannot compile is an error that names it") {
  const auto device = open_with_fault<PFN_vkCreateComputePipelines>("vkCreateComputePipelines");
  fault.result = VK_ERROR_UNKNOWN;
  check_refused([&] { check_adds(*device); }, ErrorCode::device, {"compile the kernel elementwise"});
  fault.result = VK_SUCCESS;
  check_adds(*device);
}

TEST_CASE("kernels that failed together are all tried again") {
  const auto device = open_with_fault<PFN_vkCreateComputePipelines>("vkCreateComputePipelines");
  const Tensor x = tensor_of<float>(*device, {1, 2, 3, 4}, 1);
  const std::array<Op, 2> ops{Add{x, x, x}, Gelu{.x = x, .out = x}};
  fault.result = VK_ERROR_OUT_OF_HOST_MEMORY;
  CHECK_THROWS_AS(device->compile(ops, Precision::exact, {}), Error);
  // Waits for the second kernel, which the first one's failure did not.
  CHECK_THROWS_AS(device->compile(std::span(ops).last(1), Precision::exact, {}), Error);
  fault.result = VK_SUCCESS;
  CHECK_NOTHROW(device->compile(ops, Precision::exact, {}));
}

TEST_CASE("a cancel does not wait for the driver to compile a kernel") {
  const auto device = open_with_fault<PFN_vkCreateComputePipelines>("vkCreateComputePipelines");
  const Tensor x = tensor_of<float>(*device, {1, 2, 3, 4}, 1);
  const Op add = Add{x, x, x};
  const std::stop_source source;
  source.request_stop();
  {
    const std::lock_guard slow_driver(stall);
    check_refused([&] { device->compile({&add, 1}, Precision::exact, source.get_token()); }, ErrorCode::cancelled,
                  {"cancelled"});
  }
  check_adds(*device);
}

TEST_CASE("an unknown kernel set is refused") {
  check_refused([] { open_vulkan({.kernel_set = "avx2"}); }, ErrorCode::unavailable,
                {"no Vulkan kernel set named avx2"});
}

}  // namespace
}  // namespace pinna::test
