// Declarations and helpers that every kernel includes first. Workgroups and grids are one-dimensional.
//
// Specialisation constants 0 to 15 hold the formats of the bindings (tensor.glsl), 16 to 19 are declared here, and a
// kernel's own start at 20. A kernel's push constants are a block named `op` that opens with STANDARD_PARAMETERS.

#extension GL_EXT_control_flow_attributes : require
#extension GL_KHR_memory_scope_semantics : require
#extension GL_KHR_shader_subgroup_shuffle : require

layout(local_size_x_id = 16) in;
const uint THREADS = gl_WorkGroupSize.x;
// SUBGROUP is the subgroup (warp) size if the pipeline fixes it. Otherwise it is 1, and the kernels exchange values
// through shared memory instead of shuffles.
layout(constant_id = 17) const uint SUBGROUP = 1;
// This is true if the driver's packHalf2x16 is known to round to nearest. Vulkan also allows it to truncate.
layout(constant_id = 18) const bool PACKS_TO_NEAREST = false;
// This is true on a software device, which runs a subgroup as the lanes of one vector.
layout(constant_id = 19) const bool LOCKSTEP = false;

// A Vulkan subgroup has at most 2^7 = 128 threads.
const uint MAX_SUBGROUP_BITS = 7;
const float LOG2_E = 1.44269504089;
const float LOWEST = -3.402823466e38;
#define MINUS_INFINITY uintBitsToFloat(0xff800000u)
#define NOT_A_NUMBER uintBitsToFloat(0x7fc00000u)

// A view locates a tensor in its binding: the offset of its first element and its row stride, both in elements.
struct View {
  uint offset;
  uint stride;
};

#define STANDARD_PARAMETERS(bindings) \
  View views[bindings];               \
  uint first_group

// This is the workgroup's index in the whole grid. The host splits a grid that exceeds the device's limit into several
// dispatches, and passes the index at which each starts.
#define group_index() (op.first_group + gl_WorkGroupID.x)

// Returns the thread's index in its workgroup, numbered so that each subgroup has SUBGROUP consecutive indices.
uint thread_index() {
  return SUBGROUP > 1 ? gl_SubgroupID * SUBGROUP + gl_SubgroupInvocationID : gl_LocalInvocationIndex;
}

uint ceil_div(uint value, uint divisor) { return (value + divisor - 1) / divisor; }

// This tests the bits instead of calling isnan(), because a driver may assume that no float is a NaN.
bool is_nan(float value) { return (floatBitsToUint(value) & 0x7fffffffu) > 0x7f800000u; }

float sum_of(vec4 quad) { return (quad.x + quad.y) + (quad.z + quad.w); }
float max_of(vec4 quad) { return max(max(quad.x, quad.y), max(quad.z, quad.w)); }

// Returns sum + dot(a, b) as a fixed chain of FMAs, so that the rounding does not depend on how a kernel is tiled.
float accumulate_dot(float sum, vec4 a, vec4 b) {
  return fma(a.w, b.w, fma(a.z, b.z, fma(a.y, b.y, fma(a.x, b.x, sum))));
}
