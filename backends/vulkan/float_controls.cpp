#include "backends/vulkan/float_controls.h"

#include <array>
#include <bit>

namespace pinna::vulkan {
namespace {

// These numbers are from the SPIR-V specification and its extension SPV_KHR_float_controls.
constexpr size_t spirv_header_words = 5;
enum Opcode : uint32_t { op_extension = 10, op_entry_point = 15, op_execution_mode = 16, op_capability = 17 };

struct FloatMode {
  uint32_t capability;
  uint32_t execution_mode;
  uint32_t bits;
};

constexpr FloatMode denorm_preserve(uint32_t bits) { return {4464, 4459, bits}; }
constexpr FloatMode signed_zero_inf_nan_preserve(uint32_t bits) { return {4466, 4461, bits}; }

// An instruction's first word has its length in words in the upper half, and its opcode in the lower.
constexpr uint32_t first_word(Opcode opcode, size_t length) { return static_cast<uint32_t>(length) << 16 | opcode; }

}  // namespace

std::vector<uint32_t> with_float_controls(std::span<const uint32_t> spirv, const FloatControls& controls) {
  std::vector<FloatMode> modes;
  if (controls.keeps_f32_infinities) modes.push_back(signed_zero_inf_nan_preserve(32));
  if (controls.keeps_f16_infinities) modes.push_back(signed_zero_inf_nan_preserve(16));
  if (controls.keeps_f16_subnormals) modes.push_back(denorm_preserve(16));
  if (modes.empty()) return {spirv.begin(), spirv.end()};

  // A module has its capabilities first, then its extensions, and its execution modes after its entry point.
  size_t capabilities_end = spirv_header_words;
  while ((spirv[capabilities_end] & 0xffff) == op_capability) capabilities_end += spirv[capabilities_end] >> 16;
  size_t entry_point = capabilities_end;
  while ((spirv[entry_point] & 0xffff) != op_entry_point) entry_point += spirv[entry_point] >> 16;
  const size_t entry_point_end = entry_point + (spirv[entry_point] >> 16);
  const uint32_t main_function = spirv[entry_point + 2];

  std::vector<uint32_t> out;
  const auto append = [&out](std::span<const uint32_t> words) { out.insert(out.end(), words.begin(), words.end()); };
  append(spirv.first(capabilities_end));
  for (const FloatMode& mode : modes) append(std::array{first_word(op_capability, 2), mode.capability});
  constexpr auto name = std::bit_cast<std::array<uint32_t, 6>>(std::array<char, 24>{"SPV_KHR_float_controls"});
  out.push_back(first_word(op_extension, 1 + name.size()));
  append(name);
  append(spirv.subspan(capabilities_end, entry_point_end - capabilities_end));
  for (const FloatMode& mode : modes) {
    append(std::array{first_word(op_execution_mode, 4), main_function, mode.execution_mode, mode.bits});
  }
  append(spirv.subspan(entry_point_end));
  return out;
}

}  // namespace pinna::vulkan
