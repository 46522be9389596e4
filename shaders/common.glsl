// What every kernel starts with. Workgroups and grids have one dimension.
//
// Specialisation constants 0 to 15 are the formats of the bindings, 16 to 18 are declared here, and a kernel's own
// start at 20. Its push constants are a block `op` that opens with STANDARD_PARAMETERS.

#extension GL_EXT_control_flow_attributes : require
#extension GL_KHR_shader_subgroup_shuffle : require

layout(local_size_x_id = 16) in;
const uint THREADS = gl_WorkGroupSize.x;
// The size of every subgroup where the pipeline fixes it, and 1 where nothing is known of them.
layout(constant_id = 17) const uint SUBGROUP = 1;
// Whether packHalf2x16 is known to round to nearest; Vulkan also lets it truncate.
layout(constant_id = 18) const bool PACKS_TO_NEAREST = false;

const uint MAX_SUBGROUP_BITS = 7;
const float LOG2_E = 1.44269504089;
const float LOWEST = -3.402823466e38;
#define MINUS_INFINITY uintBitsToFloat(0xff800000u)
#define NOT_A_NUMBER uintBitsToFloat(0x7fc00000u)

// Where a tensor lies in its binding, in elements.
struct View {
  uint offset;
  uint stride;
};

#define STANDARD_PARAMETERS(bindings) \
  View views[bindings];               \
  uint first_group

// A grid past the device's limit is run as several.
#define group_index() (op.first_group + gl_WorkGroupID.x)

// Numbered so that each SUBGROUP neighbours are one subgroup.
uint thread_index() {
  return SUBGROUP > 1 ? gl_SubgroupID * SUBGROUP + gl_SubgroupInvocationID : gl_LocalInvocationIndex;
}

uint ceil_div(uint value, uint divisor) { return (value + divisor - 1) / divisor; }

// By its bits, since a driver may assume that no float is a NaN.
bool is_nan(float value) { return (floatBitsToUint(value) & 0x7fffffffu) > 0x7f800000u; }

float sum_of(vec4 quad) { return (quad.x + quad.y) + (quad.z + quad.w); }
float max_of(vec4 quad) { return max(max(quad.x, quad.y), max(quad.z, quad.w)); }

// Adds the products in order, so that the sum's bits do not depend on how a kernel is tiled.
float add_products(float sum, vec4 a, vec4 b) {
  return fma(a.w, b.w, fma(a.z, b.z, fma(a.y, b.y, fma(a.x, b.x, sum))));
}
