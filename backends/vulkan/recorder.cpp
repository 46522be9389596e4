#include "backends/vulkan/recorder.h"

#include <algorithm>
#include <cstring>

#include "backends/vulkan/memory.h"
#include "backends/vulkan/storage.h"
#include "core/integers.h"

namespace pinna::vulkan {
namespace {

// As in common.glsl and tensor.glsl.
constexpr uint32_t threads_id = 16;
constexpr uint32_t subgroup_id = 17;
constexpr uint32_t packs_to_nearest_id = 18;
constexpr uint32_t in_phase_flag = 8;
constexpr uint32_t whole_flag = 16;
constexpr int64_t widest_load = 16;

uint32_t format_of(const Tensor& tensor, const Grid& grid) {
  if (!tensor) return in_phase_flag | whole_flag;
  const uint32_t type = static_cast<uint32_t>(tensor.type) + 1;
  if (phase_of(tensor) != grid.phase) return type;
  return type | in_phase_flag | (is_aligned(tensor, 4) ? whole_flag : 0);
}

}  // namespace

QuadPhase phase_of(const Tensor& tensor) {
  return {tensor.offset / size_of(tensor.type) % 4, tensor.rows > 1 ? tensor.stride % 4 : 0};
}

bool is_aligned(const Tensor& tensor, int64_t elements) {
  return tensor.offset % (elements * size_of(tensor.type)) == 0 && tensor.cols % elements == 0 &&
         (tensor.stride % elements == 0 || tensor.rows == 1);
}

Recorder::Recorder(Device& device, const Context& context, Pipelines& pipelines, Workspaces& workspaces,
                   Precision its_precision)
    : limits(context.limits),
      cores(context.adapter.cores),
      precision(its_precision),
      device_(device),
      context_(context),
      pipelines_(pipelines),
      workspaces_(workspaces),
      list_(std::make_unique<CommandList>(context)) {}

Tensor Recorder::workspace(Workspace which, DType type, int64_t rows, int64_t cols) {
  Tensor tensor = dense_shape(type, rows, cols);
  std::shared_ptr<Buffer>& shared = workspaces_[static_cast<size_t>(which)];
  if (!shared || shared->bytes < tensor.bytes()) {
    tensor.buffer = device_.allocate(tensor.bytes());
    if (which == Workspace::counters) device_.upload(std::vector<std::byte>(tensor.bytes()).data(), tensor);
    shared = tensor.buffer;
  }
  tensor.buffer = shared;
  list_->workspaces.push_back(shared);
  return tensor;
}

std::vector<RowRun> Recorder::split_rows(std::initializer_list<Tensor> tensors, int64_t together) const {
  const int64_t rows = tensors.begin()->rows;
  int64_t most = rows;
  for (const Tensor& tensor : tensors) {
    if (tensor.bytes() <= bindable_bytes(limits)) continue;
    const int64_t fitting = bindable_bytes(limits) / (tensor.stride * size_of(tensor.type));
    // Too few rows are left for `bind` to refuse.
    most = std::min(most, std::max(fitting / together, int64_t{1}) * together);
  }
  std::vector<RowRun> runs;
  for (int64_t first = 0; first < rows; first += most) runs.push_back({first, std::min(most, rows - first)});
  return runs;
}

Grid Recorder::grid_for(int64_t items) const {
  const int64_t threads = std::min<int64_t>(limits.threads, 256);
  return {ceil_div(items, threads), threads};
}

void Recorder::add_dispatch(const ShaderCode& shader, const std::vector<Tensor>& tensors,
                            std::vector<Constant> constants, std::span<const std::byte> parameters, const Grid& grid) {
  Dispatch dispatch{.groups = Word(grid.groups).bits};
  // A binding that is left out or empty must still be valid, though it is never read.
  const Tensor stand_in = workspace(Workspace::counters, DType::i32, 1, 1);
  for (uint32_t slot = 0; slot < tensors.size(); ++slot) {
    bind(dispatch, tensors[slot].bytes() > 0 ? tensors[slot] : stand_in);
    constants.push_back({slot, format_of(tensors[slot], grid)});
  }
  std::memcpy(reinterpret_cast<std::byte*>(dispatch.parameters.data()) + standard_parameter_bytes(tensors.size()),
              parameters.data(), parameters.size());
  constants.push_back({threads_id, Word(grid.threads).bits});
  constants.push_back({subgroup_id, Word(limits.subgroup).bits});
  constants.push_back({packs_to_nearest_id, limits.packs_to_nearest});
  dispatch.pipeline = {&shader, std::move(constants)};
  pipelines_.request(dispatch.pipeline);
  dispatches_.push_back(std::move(dispatch));
}

// A binding starts at an alignment that suits every device, and the tensor's View has the rest of its offset.
void Recorder::bind(Dispatch& dispatch, const Tensor& tensor) const {
  if (tensor.bytes() > bindable_bytes(limits)) {
    fail(ErrorCode::limit, tensor.bytes(), " bytes that a kernel needs at once are past the Vulkan device's limit of ",
         limits.binding_bytes, " for a binding");
  }
  const Address address = address_of(tensor);
  const int64_t lead = address.offset % Buffer::alignment;
  const size_t slot = dispatch.bindings.size();
  dispatch.parameters[2 * slot] = Word(lead / size_of(tensor.type)).bits;
  dispatch.parameters[2 * slot + 1] = Word(tensor.rows > 1 ? tensor.stride : tensor.cols).bits;
  dispatch.bindings.push_back({address.buffer, static_cast<VkDeviceSize>(address.offset - lead),
                               static_cast<VkDeviceSize>(round_up(lead + tensor.bytes(), widest_load))});
}

VkDescriptorSet Recorder::describe(const Dispatch& dispatch) const {
  VkDescriptorSetLayout layout = pipelines_.set_layout();
  const VkDescriptorSetAllocateInfo info{.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_ALLOCATE_INFO,
                                         .descriptorPool = *list_->descriptors,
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

std::unique_ptr<CommandList> Recorder::finish(const std::stop_token& stop) {
  const auto sets = static_cast<uint32_t>(std::max<size_t>(dispatches_.size(), 1));
  const VkDescriptorPoolSize size{VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, sets * max_bindings};
  list_->descriptors = context_.create(context_.vkCreateDescriptorPool, context_.vkDestroyDescriptorPool,
                                       {.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_CREATE_INFO,
                                        .maxSets = sets,
                                        .poolSizeCount = 1,
                                        .pPoolSizes = &size},
                                       "create a descriptor pool");

  Commands& commands = list_->commands;
  commands.begin(VK_COMMAND_BUFFER_USAGE_SIMULTANEOUS_USE_BIT);
  VkPipelineStageFlags earlier = compute_stage | transfer_stage;
  for (Dispatch& dispatch : dispatches_) {
    VkDescriptorSet set = describe(dispatch);
    context_.vkCmdBindPipeline(commands.handle(), VK_PIPELINE_BIND_POINT_COMPUTE,
                               pipelines_.get(dispatch.pipeline, stop));
    context_.vkCmdBindDescriptorSets(commands.handle(), VK_PIPELINE_BIND_POINT_COMPUTE, pipelines_.layout(), 0, 1, &set,
                                     0, nullptr);
    for (int64_t first = 0; first < dispatch.groups; first += limits.groups) {
      dispatch.parameters[2 * dispatch.bindings.size()] = Word(first).bits;
      context_.vkCmdPushConstants(commands.handle(), pipelines_.layout(), VK_SHADER_STAGE_COMPUTE_BIT, 0,
                                  max_parameter_bytes, dispatch.parameters.data());
      commands.barrier(std::exchange(earlier, compute_stage), compute_stage);
      context_.vkCmdDispatch(commands.handle(), Word(std::min(limits.groups, dispatch.groups - first)).bits, 1, 1);
    }
  }
  check(context_.vkEndCommandBuffer(commands.handle()), "record a command buffer");
  pipelines_.save();
  return std::move(list_);
}

}  // namespace pinna::vulkan
