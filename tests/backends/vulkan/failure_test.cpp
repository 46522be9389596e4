// These tests use a real driver, but replace one of its functions with one that can fail or stall.
#include <atomic>
#include <mutex>
#include <utility>

#include "backends/vulkan/device.h"
#include "backends/vulkan/small_programs.h"
#include "platform/thread_pool.h"
#include "support/refusal.h"

namespace pinna::test {
namespace {

// Vulkan's functions take no user pointer, so the state of the fault is global.
struct Fault {
  std::string_view function;
  VkResult result = VK_SUCCESS;
  PFN_vkGetDeviceProcAddr find = nullptr;
  PFN_vkVoidFunction real = nullptr;
} fault;
// The replaced function blocks while a test holds this mutex.
std::mutex stall;
std::atomic<int> calls_begun = 0;

template <class... Arguments>
VkResult VKAPI_CALL faulty(Arguments... arguments) {
  ++calls_begun;
  calls_begun.notify_all();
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

// Opens a device on which the named function works normally until `fault.result` is set.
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

// The device is given a first memory type that is device-local and full, beside its real one.
TEST_CASE(
    "an integrated GPU turns to its other memory when the device-local heap is full, and a discrete one does not") {
  static PFN_vkGetDeviceProcAddr find = nullptr;
  const auto instance = std::make_shared<vulkan::Instance>();
  find = std::exchange(instance->vkGetDeviceProcAddr, [](VkDevice device, const char* name) {
    static const auto allocate = [](VkDevice on, const VkMemoryAllocateInfo* asked,
                                    const VkAllocationCallbacks* callbacks, VkDeviceMemory* memory) {
      VkMemoryAllocateInfo info = *asked;
      if (std::exchange(info.memoryTypeIndex, 0) == 0) return VK_ERROR_OUT_OF_DEVICE_MEMORY;
      return reinterpret_cast<PFN_vkAllocateMemory>(find(on, "vkAllocateMemory"))(on, &info, callbacks, memory);
    };
    static const auto allow_both = [](VkDevice on, VkBuffer buffer, VkMemoryRequirements* needs) {
      reinterpret_cast<PFN_vkGetBufferMemoryRequirements>(find(on, "vkGetBufferMemoryRequirements"))(on, buffer, needs);
      needs->memoryTypeBits = 0b11;
    };
    if (std::string_view(name) == "vkAllocateMemory") return reinterpret_cast<PFN_vkVoidFunction>(+allocate);
    if (std::string_view(name) == "vkGetBufferMemoryRequirements")
      return reinterpret_cast<PFN_vkVoidFunction>(+allow_both);
    return find(device, name);
  });
  vulkan::Adapter adapter = vulkan::find_adapters(instance).front();
  adapter.memory.memoryTypeCount = 2;
  adapter.memory.memoryTypes[0] = {VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT, 0};
  adapter.memory.memoryTypes[1] = {VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT, 0};
  adapter.info.kind = DeviceKind::integrated_gpu;
  check_adds(*vulkan::open_device(adapter, {}));
  adapter.info.kind = DeviceKind::discrete_gpu;
  check_refused([&] { check_adds(*vulkan::open_device(adapter, {})); }, ErrorCode::out_of_memory, {"out of memory"});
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
  const std::array<Op, 2> ops{Add{.x = x, .y = x, .out = x}, Activate{.x = x, .form = Activation::gelu_erf, .out = x}};
  fault.result = VK_ERROR_OUT_OF_HOST_MEMORY;
  CHECK_THROWS_AS(device->compile(ops, Precision::exact, {}), Error);
  // The first failure did not wait for the second kernel. This call does, so that both have failed before the retry.
  CHECK_THROWS_AS(device->compile(std::span(ops).last(1), Precision::exact, {}), Error);
  fault.result = VK_SUCCESS;
  CHECK_NOTHROW(device->compile(ops, Precision::exact, {}));
}

TEST_CASE("a cancel does not wait for the driver to compile a kernel") {
  const auto device = open_with_fault<PFN_vkCreateComputePipelines>("vkCreateComputePipelines");
  const Tensor x = tensor_of<float>(*device, {1, 2, 3, 4}, 1);
  const Op add = Add{.x = x, .y = x, .out = x};
  const std::stop_source source;
  source.request_stop();
  {
    const std::lock_guard slow_driver(stall);
    check_refused([&] { device->compile({&add, 1}, Precision::exact, source.get_token()); }, ErrorCode::cancelled,
                  {"cancelled"});
  }
  check_adds(*device);
}

TEST_CASE("a kernel that is being compiled holds up no other thread") {
  const auto device = open_with_fault<PFN_vkCreateComputePipelines>("vkCreateComputePipelines");
  check_adds(*device);
  const Tensor x = tensor_of<float>(*device, {1, 2, 3, 4}, 1);
  const Op maximum = RowMax{x, device->tensor(DType::f32, 1, 1)};
  ThreadPool pool;
  std::unique_lock slow_driver(stall);
  calls_begun = 0;
  auto compiling = pool.async([&] { return device->compile({&maximum, 1}, Precision::exact, {}); });
  calls_begun.wait(0);
  // This allocates, uploads, compiles from a known pipeline, runs, waits and downloads.
  CHECK_NOTHROW(check_adds(*device));
  slow_driver.unlock();

  const auto executable = compiling.get();
  device->run(*executable, false);
  CHECK(floats_of(*device, std::get<RowMax>(maximum).out) == std::vector<float>{4});
}

TEST_CASE("an unknown kernel set is refused") {
  check_refused([] { open_vulkan({.kernel_set = "avx2"}); }, ErrorCode::unavailable,
                {"no Vulkan kernel set named avx2"});
}

}  // namespace
}  // namespace pinna::test
