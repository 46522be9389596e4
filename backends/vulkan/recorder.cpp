#include "backends/vulkan/recorder.h"

#include <algorithm>
#include <cstring>

#include "core/integers.h"

namespace pinna::vulkan {
namespace {

// These are the flags ALIGNED and WHOLE_QUADS of a binding's format, which tensor.glsl describes.
constexpr uint32_t aligned_flag = 8;
constexpr uint32_t whole_quads_flag = 16;
// A kernel may load this many bytes at once, so a binding's range is rounded up to a multiple of it.
constexpr int64_t widest_load = 16;

uint32_t format_of(const Tensor& tensor, const Grid& grid) {
  if (!tensor) return aligned_flag | whole_quads_flag;
  // tensor.glsl numbers the types as DType does, but from 1, because 0 marks an absent tensor.
  const uint32_t type = static_cast<uint32_t>(tensor.type) + 1;
  if (phase_of(tensor) != grid.phase) return type;
  return type | aligned_flag | (is_aligned(tensor, quad_size) ? whole_quads_flag : 0);
}

// Returns how many rows of a tensor fit one binding. The rows may overlap.
int64_t fitting_rows(const Limits& limits, const Tensor& tensor) {
  const int64_t spare = limits.bindable_bytes() / size_of(tensor.type) - tensor.cols;
  return spare < 0 ? 0 : spare / tensor.stride + 1;
}

std::vector<RowRange> ranges_of(int64_t count, int64_t most) {
  std::vector<RowRange> ranges;
  for (int64_t first = 0; first < count; first += most) ranges.push_back({first, std::min(most, count - first)});
  return ranges;
}

}  // namespace

Recorder::Recorder(const Context& context, Pipelines& pipelines, Workspaces& workspaces, Precision its_precision)
    : target(context.target),
      precision(its_precision),
      context_(context),
      pipelines_(pipelines),
      workspaces_(workspaces),
      executable_(std::make_unique<VulkanExecutable>(context)) {}

Tensor Recorder::workspace(DType type, int64_t rows, int64_t cols) {
  Tensor tensor = dense_shape(type, rows, cols);
  tensor.buffer = workspaces_.scratch(tensor.bytes());
  executable_->workspaces.push_back(tensor.buffer);
  return tensor;
}

Tensor Recorder::arrival_counters(int64_t count) {
  Tensor tensor = dense_shape(DType::i32, 1, count);
  const std::shared_ptr<ArrivalCounters> counters = workspaces_.arrival_counters(tensor.bytes());
  if (executable_->counters.empty() || executable_->counters.back() != counters) {
    executable_->counters.push_back(counters);
  }
  tensor.buffer = counters->buffer;
  return tensor;
}

std::vector<RowRange> Recorder::split_rows(std::initializer_list<Tensor> tensors, int64_t together) const {
  const int64_t rows = tensors.begin()->rows;
  int64_t max_rows = rows;
  for (const Tensor& tensor : tensors) {
    if (tensor.bytes() <= target.limits.bindable_bytes()) continue;
    // If not even `together` rows fit, the range is left too large, and `bind` reports the error.
    max_rows = std::min(max_rows, std::max(fitting_rows(target.limits, tensor) / together, int64_t{1}) * together);
  }
  return ranges_of(rows, max_rows);
}

std::vector<RowRange> Recorder::split_sequences(int64_t batches, std::initializer_list<Tensor> tensors) const {
  int64_t most = batches;
  for (const Tensor& tensor : tensors) {
    if (tensor.bytes() <= target.limits.bindable_bytes()) continue;
    most = std::clamp<int64_t>(fitting_rows(target.limits, tensor) / (tensor.rows / batches), 1, most);
  }
  return ranges_of(batches, most);
}

Grid Recorder::grid_for(int64_t items) const {
  const int64_t threads = target.workgroup_threads();
  return {ceil_div(items, threads), threads};
}

void Recorder::add_dispatch(const ShaderCode& shader, const std::vector<Tensor>& tensors,
                            std::vector<SpecConstant> constants, std::span<const std::byte> parameters,
                            const Grid& grid) {
  Dispatch dispatch{.groups = ShaderUint(grid.groups).bits};
  // Vulkan needs a valid descriptor even for a tensor that is absent or empty, although the kernel never accesses it.
  const Tensor stand_in = arrival_counters(1);
  for (uint32_t binding = 0; binding < tensors.size(); ++binding) {
    bind(dispatch, tensors[binding].bytes() > 0 ? tensors[binding] : stand_in);
    constants.push_back({binding, format_of(tensors[binding], grid)});
  }
  std::memcpy(reinterpret_cast<std::byte*>(dispatch.parameters.data()) + standard_parameter_bytes(tensors.size()),
              parameters.data(), parameters.size());
  dispatch.pipeline = pipelines_.request(shader, target.with_common_constants(std::move(constants), grid.threads));
  dispatches_.push_back(std::move(dispatch));
}

// A binding starts at a multiple of 256 bytes, which every device accepts. The rest of the tensor's offset goes into
// its View (common.glsl) in the push constants, with its stride.
void Recorder::bind(Dispatch& dispatch, const Tensor& tensor) const {
  if (tensor.bytes() > target.limits.bindable_bytes()) {
    fail(ErrorCode::limit, tensor.bytes(), " bytes that a kernel needs at once are past the Vulkan device's limit of ",
         target.limits.binding_bytes, " for a binding");
  }
  const Address address = address_of(tensor);
  const int64_t lead = address.offset % Buffer::alignment;
  const size_t binding = dispatch.bindings.size();
  dispatch.parameters[2 * binding] = ShaderUint(lead / size_of(tensor.type)).bits;
  dispatch.parameters[2 * binding + 1] = ShaderUint(tensor.rows > 1 ? tensor.stride : tensor.cols).bits;
  dispatch.bindings.push_back({address.buffer, static_cast<VkDeviceSize>(address.offset - lead),
                               static_cast<VkDeviceSize>(round_up(lead + tensor.bytes(), widest_load))});
}

VkDescriptorSet Recorder::create_descriptor_set(const Dispatch& dispatch) const {
  VkDescriptorSetLayout layout = pipelines_.set_layout();
  const VkDescriptorSetAllocateInfo info{.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_ALLOCATE_INFO,
                                         .descriptorPool = *executable_->descriptors,
                                         .descriptorSetCount = 1,
                                         .pSetLayouts = &layout};
  VkDescriptorSet set = VK_NULL_HANDLE;
  check(context_.vkAllocateDescriptorSets(context_.device, &info, &set), "allocate descriptors");
  const VkWriteDescriptorSet write{.sType = VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET,
                                   .dstSet = set,
                                   .descriptorCount = static_cast<uint32_t>(dispatch.bindings.size()),
                                   .descriptorType = VK_DESCRIPTOR_TYPE_STORAGE_BUFFER,
                                   .pBufferInfo = dispatch.bindings.data()};
  context_.vkUpdateDescriptorSets(context_.device, 1, &write, 0, nullptr);
  return set;
}

std::unique_ptr<VulkanExecutable> Recorder::finish(const std::stop_token& stop) {
  const auto sets = static_cast<uint32_t>(std::max<size_t>(dispatches_.size(), 1));
  const VkDescriptorPoolSize size{VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, sets * max_bindings};
  executable_->descriptors = context_.create(context_.vkCreateDescriptorPool, context_.vkDestroyDescriptorPool,
                                             {.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_CREATE_INFO,
                                              .maxSets = sets,
                                              .poolSizeCount = 1,
                                              .pPoolSizes = &size},
                                             "create a descriptor pool");

  CommandBuffer& commands = executable_->commands;
  commands.begin(VK_COMMAND_BUFFER_USAGE_SIMULTANEOUS_USE_BIT);
  VkPipelineStageFlags earlier = compute_stage | transfer_stage;
  for (Dispatch& dispatch : dispatches_) {
    VkDescriptorSet set = create_descriptor_set(dispatch);
    context_.vkCmdBindPipeline(commands.handle(), VK_PIPELINE_BIND_POINT_COMPUTE,
                               wait_for_pipeline(dispatch.pipeline, stop));
    context_.vkCmdBindDescriptorSets(commands.handle(), VK_PIPELINE_BIND_POINT_COMPUTE, pipelines_.layout(), 0, 1, &set,
                                     0, nullptr);
    for (int64_t first = 0; first < dispatch.groups; first += target.limits.groups) {
      dispatch.parameters[2 * dispatch.bindings.size()] = ShaderUint(first).bits;
      context_.vkCmdPushConstants(commands.handle(), pipelines_.layout(), VK_SHADER_STAGE_COMPUTE_BIT, 0,
                                  max_parameter_bytes, dispatch.parameters.data());
      commands.barrier(std::exchange(earlier, compute_stage), compute_stage);
      context_.vkCmdDispatch(commands.handle(),
                             ShaderUint(std::min(target.limits.groups, dispatch.groups - first)).bits, 1, 1);
    }
  }
  check(context_.vkEndCommandBuffer(commands.handle()), "record a command buffer");
  pipelines_.save();
  return std::move(executable_);
}

}  // namespace pinna::vulkan
