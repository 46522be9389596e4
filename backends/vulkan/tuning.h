// The numbers that steer the choice of kernels and tiles, and the rates from which programs are cut into time slices.
// tuning.cpp has the tables. What a device merely permits is in Limits (target.h).
#pragma once

#include <cstdint>

#include "compute/backend.h"

namespace pinna::vulkan {

inline constexpr uint32_t amd_vendor_id = 0x1002;
inline constexpr uint32_t intel_vendor_id = 0x8086;
inline constexpr uint32_t nvidia_vendor_id = 0x10de;

struct VendorTuning {
  // Pipelines ask for the supported subgroup size that is nearest to this one.
  int64_t subgroup_size = 0;
  // This is true if packHalf2x16 rounds to nearest on the vendor's drivers, which saves the shaders doing so by hand.
  bool packs_to_nearest = false;
};

// These values differ between the plain kernels and those on cooperative matrices.
struct KernelSetTuning {
  // Outside `exact`, an input with at most this many rows takes the GEMV kernel instead of a GEMM.
  int64_t gemv_row_limit = 0;
  // One core sustains about this many floating-point operations a second in a large GEMM.
  double core_flops = 0;
};

// A core, here and below, is a streaming multiprocessor or a compute unit.
struct RateTuning {
  // If this is false, the rates are those of the whole device instead of one core.
  bool scale_with_cores = true;
  double core_bytes_per_second = 0;
  double dispatch_seconds = 0;
};

// A workgroup of the plain GEMM computes m x n results, k words of the operands at a time, and each of its threads
// computes thread_m x thread_n of them.
struct PlainGemmTile {
  int64_t m = 0;
  int64_t n = 0;
  int64_t k = 0;
  int64_t thread_m = 0;
  int64_t thread_n = 0;
};

struct PlainGemmTuning {
  PlainGemmTile large;
  PlainGemmTile small;
  // The large tile is used once it gives each core this many workgroups, which hide one another's shared memory
  // latency.
  int64_t large_tiles_per_core = 0;
  int64_t large_int8_tiles_per_core = 0;
};

// A subgroup of the cooperative matrix GEMM holds m x n accumulator matrices.
struct SubgroupTile {
  int64_t m = 0;
  int64_t n = 0;
};

struct CoopmatGemmTuning {
  SubgroupTile large;
  SubgroupTile narrow;
  SubgroupTile small;
  // This takes the small tile's place if its workgroups then run in one wave and not in two.
  SubgroupTile tall;
  // A K tile is as long as this many cooperative matrices, but no longer than the multiple that K is padded to.
  int64_t max_mmas_along_k = 0;
  // The large tile reads half as many bytes per result as the small one. That pays once there are at least this many
  // large tiles per core.
  double large_tiles_per_core = 0;
  // A core runs this many workgroups of the large or narrow tile at once.
  int64_t resident_workgroups = 0;
  // This is SplitKSupport::min_k.
  int64_t min_split_k = 0;
};

struct GemvTuning {
  // A workgroup takes at most this many rows of x. gemv.comp is unrolled for up to 8.
  int64_t max_rows = 0;
  int64_t max_threads = 0;
  // The number of threads is rounded up to a multiple of this, or of the subgroup size if that is greater.
  int64_t thread_multiple = 0;
  // A thread's registers hold at most this many vec8s (eight consecutive elements) of x, over all rows.
  int64_t max_vec8s_per_thread = 0;
  // A core's registers have room for about this many threads, which need fewer registers with one row than with more.
  int64_t resident_threads_one_row = 0;
  int64_t resident_threads_more_rows = 0;
};

// A workgroup of flash attention takes this many queries, and this many keys in each step.
struct AttentionTile {
  int64_t queries = 0;
  int64_t keys = 0;
};

struct PlainAttentionTuning {
  // The tile shrinks until it fits in shared memory.
  AttentionTile tile;
  int64_t threads = 0;
};

struct AttentionTuning {
  // The plain kernel has a tile for heads up to `wide_head_size`, one for wider heads, and one for f16 arithmetic.
  PlainAttentionTuning plain;
  PlainAttentionTuning plain_wide_head;
  PlainAttentionTuning plain_f16;
  AttentionTile coopmat2;
  // A workgroup of the cooperative matrix kernel has this many subgroups, each with one matrix of queries.
  int64_t coopmat_subgroups = 0;
  // That kernel's key tile is this many matrices wide. Heads wider than `wide_head_size` leave registers for fewer.
  int64_t coopmat_key_mmas = 0;
  int64_t coopmat_wide_head_key_mmas = 0;
  int64_t wide_head_size = 0;
  // Each thread of attention over the KV cache loads its share of this many keys, which sets the split-KV chunk size.
  int64_t cached_keys_per_thread = 0;
  // This many workgroups of an attention kernel keep a core busy.
  int64_t workgroups_per_core = 0;
};

// These values are for layer norm and softmax. A quad is four consecutive elements.
struct RowReductionTuning {
  // A thread keeps at most this many quads of a row in registers, by the size of the row's elements.
  int64_t max_quads_16_bit = 0;
  int64_t max_quads_32_bit = 0;
  // The number of threads that share a row is a power of two in this range.
  int64_t min_lanes = 0;
  int64_t max_lanes = 0;
  // A workgroup takes several short rows, so that it has at least this many threads.
  int64_t min_threads = 0;
};

struct ElementwiseTuning {
  // An op on more quads (groups of four elements) than this has enough threads to fill the device. Each thread then
  // takes `quads_per_thread` quads instead of one, to have more loads in flight.
  int64_t large_op_quads = 0;
  int64_t quads_per_thread = 0;
};

struct Tuning {
  KernelSetTuning plain;
  KernelSetTuning coopmat;
  RateTuning rates;
  // If this is false, every GEMM takes its small tile.
  bool large_gemm_tiles = true;
  PlainGemmTuning plain_gemm;
  CoopmatGemmTuning coopmat_gemm;
  GemvTuning gemv;
  AttentionTuning attention;
  RowReductionTuning row_reduction;
  ElementwiseTuning elementwise;
  // Each thread of logit processing takes this many token ids.
  int64_t logits_per_thread = 0;
  // The kernels that have no tile of their own use workgroups of this size, where the device allows it.
  int64_t workgroup_threads = 0;
  // A device whose driver does not report its number of cores is assumed to have this many.
  int64_t assumed_cores = 0;
};

// `vendor_id` is the PCI vendor ID that Vulkan reports.
VendorTuning vendor_tuning(uint32_t vendor_id);
Tuning device_tuning(DeviceKind kind, uint32_t vendor_id, int64_t subgroup_size);

}  // namespace pinna::vulkan
