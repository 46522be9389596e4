// pinna-test-occupancy compiles the pipelines of every published model, and reads the statistics of Mesa's compiler for
// AMD. It fails if a pipeline spills registers, or leaves room for only one wave on a SIMD, which then cannot hide the
// latency of memory. Nothing is run, so the GPU need not exist.
#include <algorithm>
#include <cstdio>
#include <mutex>
#include <set>

#include "backends/vulkan/device.h"
#include "models/whisper/session.h"
#include "vulkan_generated/kernels.h"

namespace pinna::test {
namespace {

struct Statistics {
  std::string shader;
  std::string constants;
  std::map<std::string, uint64_t> values;

  uint64_t waves() const { return values.at("Subgroups per SIMD"); }
  uint64_t spills() const { return values.at("Spilled VGPRs") + values.at("Scratch size"); }
};

// Vulkan's functions take no user pointer, so what the replaced ones collect is global.
PFN_vkGetDeviceProcAddr find_real = nullptr;
std::mutex collected_mutex;
std::vector<Statistics> collected;
thread_local std::string shader_name;

#define REAL(name) reinterpret_cast<PFN_##name>(find_real(device, #name))

// The float controls are added near a module's start, so its second half is that of one of the shaders.
std::string name_of_shader(const VkShaderModuleCreateInfo& info) {
  const std::span<const uint32_t> code(info.pCode, info.codeSize / sizeof(uint32_t));
  for (const vulkan::ShaderCode* shader : vulkan::all_shaders()) {
    const size_t half = shader->words.size() / 2;
    if (half <= code.size() && std::ranges::equal(shader->words.last(half), code.last(half))) return shader->name;
  }
  return "unknown";
}

VkResult VKAPI_CALL create_module(VkDevice device, const VkShaderModuleCreateInfo* info,
                                  const VkAllocationCallbacks* callbacks, VkShaderModule* module) {
  shader_name = name_of_shader(*info);
  return REAL(vkCreateShaderModule)(device, info, callbacks, module);
}

std::string own_constants(const VkSpecializationInfo& info) {
  std::string text;
  for (const vulkan::SpecConstant& constant :
       std::span(static_cast<const vulkan::SpecConstant*>(info.pData), info.mapEntryCount)) {
    if (constant.id >= vulkan::threads_constant_id) text += concat(" ", constant.id, "=", constant.value);
  }
  return text;
}

VkResult VKAPI_CALL create_pipeline(VkDevice device, VkPipelineCache cache, uint32_t /*one*/,
                                    const VkComputePipelineCreateInfo* asked, const VkAllocationCallbacks* callbacks,
                                    VkPipeline* pipeline) {
  VkComputePipelineCreateInfo info = *asked;
  info.flags |= VK_PIPELINE_CREATE_CAPTURE_STATISTICS_BIT_KHR;
  const VkResult result = REAL(vkCreateComputePipelines)(device, cache, 1, &info, callbacks, pipeline);
  if (result != VK_SUCCESS) return result;
  const VkPipelineExecutableInfoKHR executable{.sType = VK_STRUCTURE_TYPE_PIPELINE_EXECUTABLE_INFO_KHR,
                                               .pipeline = *pipeline};
  const auto list = [&](uint32_t* count, VkPipelineExecutableStatisticKHR* items) {
    return REAL(vkGetPipelineExecutableStatisticsKHR)(device, &executable, count, items);
  };
  Statistics statistics{shader_name, own_constants(*info.stage.pSpecializationInfo)};
  for (const auto& item : vulkan::enumerate(
           list, "get statistics",
           VkPipelineExecutableStatisticKHR{.sType = VK_STRUCTURE_TYPE_PIPELINE_EXECUTABLE_STATISTIC_KHR})) {
    statistics.values[item.name] = item.value.u64;
  }
  const std::lock_guard lock(collected_mutex);
  collected.push_back(std::move(statistics));
  return result;
}

PFN_vkVoidFunction VKAPI_CALL find_collecting(VkDevice device, const char* name) {
  if (std::string_view(name) == "vkCreateShaderModule") return reinterpret_cast<PFN_vkVoidFunction>(create_module);
  if (std::string_view(name) == "vkCreateComputePipelines")
    return reinterpret_cast<PFN_vkVoidFunction>(create_pipeline);
  return find_real(device, name);
}

PFN_vkCreateDevice create_real_device = nullptr;

VkResult VKAPI_CALL create_device(VkPhysicalDevice physical, const VkDeviceCreateInfo* asked,
                                  const VkAllocationCallbacks* callbacks, VkDevice* device) {
  std::vector<const char*> extensions(asked->ppEnabledExtensionNames,
                                      asked->ppEnabledExtensionNames + asked->enabledExtensionCount);
  extensions.push_back(VK_KHR_PIPELINE_EXECUTABLE_PROPERTIES_EXTENSION_NAME);
  VkDeviceCreateInfo info = *asked;
  info.enabledExtensionCount = static_cast<uint32_t>(extensions.size());
  info.ppEnabledExtensionNames = extensions.data();
  return create_real_device(physical, &info, callbacks, device);
}

// Nothing is computed, so a pass may refuse its own results. Its programs have been compiled by then.
void attempt(const std::function<void()>& work) {
  try {
    work();
  } catch (const Error& error) {
    if (error.code() == ErrorCode::device) throw;
  } catch (const std::out_of_range&) {
    return;  // A beam names a parent that does not exist.
  }
}

// Every layer of a model has the same pipelines, so one of each stands for all.
void compile_model(DeviceQueue& queue, const char* shape, Precision precision) {
  whisper::Dimensions dimensions = whisper::published_dimensions(shape);
  dimensions.encoder_layers = dimensions.decoder_layers = 1;
  const whisper::Checkpoint checkpoint = whisper::random_checkpoint(dimensions, 1);
  const whisper::Tokenizer tokenizer(checkpoint.tokens, dimensions.vocabulary);
  const whisper::ModelWeights weights = whisper::load_weights(checkpoint, precision, queue, {});
  whisper::Session session(queue, weights, checkpoint, tokenizer, 2, {});
  const int32_t start = tokenizer.special().start_of_transcript;
  for (const int positions : {whisper::audio_positions, 256}) {
    const auto window = session.encode(std::vector<float>(int64_t{2} * positions * dimensions.mels), {});
    for (const int length : {1, 4, 20, 224}) {
      attempt([&] { session.probe(*window, {}, TokenIds(length, start)); });
      attempt([&] { session.align(*window, TokenIds(length + 1, start), {}); });
    }
    for (const int beams : {1, 2, default_beams, max_beams}) {
      attempt([&] {
        SearchOptions options{.prompt = {start}, .width = beams, .phase = whisper::phase_plain};
        options.early_abort = [](const Hypothesis&) { return true; };
        session.search(window, options, {});
      });
    }
  }
}

// Whisper has only heads of 64 without limits on the keys. These are the attention of wav2vec2, HuBERT and Parakeet,
// and Parakeet's gated convolution.
void compile_other_families(Device& device, Precision precision) {
  constexpr int64_t frames = 400;
  constexpr int64_t heads = 8;
  constexpr int64_t channels = 1024;
  const DType type = device.activation_type(precision);
  Program program(precision);
  for (const int64_t head_size : {64, 80, 128}) {
    const Tensor x = program.scratch(type, frames, heads * head_size);
    Attention op{.q = x,
                 .k = x,
                 .v = x,
                 .heads = heads,
                 .lengths = program.scratch(DType::i32, 1, 1),
                 .out = program.scratch(type, frames, x.cols)};
    program.add(op);
    op.positions = program.scratch(type, 2 * frames - 1, x.cols);
    op.position_bias = program.scratch(DType::f32, 1, x.cols);
    program.add(op);
    op.window = {.before = 5, .chunk = 14};
    program.add(op);
  }
  program.add(DepthwiseConv{.x = program.scratch(type, frames, 2 * channels),
                            .weights = program.scratch(DType::f32, 9, channels),
                            .shape = {.time = {.kernel = 9, .padding_before = 4, .padding_after = 4}},
                            .activation = Activation::silu,
                            .out = program.scratch(type, frames, channels),
                            .gated = true});
  ScratchArena arena;
  const CompiledProgram compiled(device, program, arena, 1);
}

bool report() {
  std::map<std::string, std::vector<const Statistics*>> by_shader;
  for (const Statistics& statistics : collected) by_shader[statistics.shader].push_back(&statistics);
  std::set<std::string> faults;
  for (const auto& [shader, all] : by_shader) {
    const Statistics& worst = *std::ranges::min(all, {}, &Statistics::waves);
    std::puts(concat("  ", shader, ": ", all.size(), " pipelines; the fewest waves a SIMD are ", worst.waves(),
                     ", with ", worst.values.at("VGPRs"), " VGPRs")
                  .c_str());
    for (const Statistics* one : all) {
      if (one->spills() == 0 && one->waves() > 1) continue;
      faults.insert(concat("FAIL ", shader, one->constants, ": ", one->waves(), " waves, ", one->values.at("VGPRs"),
                           " VGPRs, ", one->values.at("LDS size"), " bytes of LDS, ", one->spills(), " spilled"));
    }
  }
  for (const std::string& fault : faults) std::puts(fault.c_str());
  return faults.empty() && !collected.empty();
}

bool run() {
  const auto instance = std::make_shared<vulkan::Instance>();
  find_real = std::exchange(instance->vkGetDeviceProcAddr, find_collecting);
  create_real_device = std::exchange(instance->vkCreateDevice, create_device);
  const vulkan::Adapter adapter = vulkan::find_adapters(instance).front();
  std::puts(concat(adapter.info.name, ", ", adapter.info.kernel_sets.front(), " kernels, subgroups of ",
                   adapter.target.limits.subgroup)
                .c_str());
  std::unique_ptr<Device> device = vulkan::open_device(adapter, {});
  for (const Precision precision : {Precision::exact, Precision::balanced, Precision::fast})
    compile_other_families(*device, precision);
  DeviceQueue queue(std::move(device), 0, /*paced=*/false);
  for (const char* shape : {"tiny", "base", "small", "medium", "large-v2", "large-v3"}) {
    for (const Precision precision : {Precision::exact, Precision::balanced, Precision::fast})
      compile_model(queue, shape, precision);
  }
  return report();
}

}  // namespace
}  // namespace pinna::test

int main() {
  try {
    return pinna::test::run() ? EXIT_SUCCESS : EXIT_FAILURE;
  } catch (const std::exception& error) {
    std::puts(error.what());
    return EXIT_FAILURE;
  }
}
