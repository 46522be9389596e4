// CachedAttention on mma.sync, for f16. A head of up to 16 rows of one group is split over blocks and their warps, 32
// keys to a warp at a time, and the parts are merged: in a block through shared memory, and between blocks through the
// first one's shared memory where there are clusters, else through L2. Bound by latency in a step, so the keys are
// fetched while the kernels before still run.
#include "backends/cuda/kernels/hopper.cuh"
#include "backends/cuda/kernels/online_softmax.cuh"

namespace pinna::cuda {
namespace {

using Arguments = SplitAttentionArguments;
constexpr int chunk_keys = Arguments::chunk_keys;
constexpr int part_floats = Arguments::part_floats;

// The rows of a block. The grid is (splits, heads, tiles of rows).
struct RowTile {
  int first;
  int count;
  int slot;
  int keys;     // that any row sees
  int seen[2];  // by the lane's two rows

  PINNA_INLINE explicit RowTile(const CachedAttentionArguments& op) {
    const int tiles = (op.group + Arguments::tile_rows - 1) / Arguments::tile_rows;
    const int first_of_group = blockIdx.z / tiles * op.group;
    first = first_of_group + blockIdx.z % tiles * Arguments::tile_rows;
    count = min(Arguments::tile_rows, first_of_group + op.group - first);
    slot = op.slot_mapping[first_of_group]->slot;
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      const KvSlot place = *op.slot_mapping[first + min(fragment_row() + 8 * half, count - 1)];
      seen[half] = place.slot == no_slot ? 0 : place.position + 1;
    }
    keys = reduce_lanes(max(seen[0], seen[1]), [](int a, int b) { return max(a, b); });
  }
};

// A warp's keys and values. Each lane finds one key.
class Chunk {
 public:
  PINNA_INLINE Chunk(const CachedAttentionArguments& op, const RowTile& rows, int first_key)
      : op_(op), count_(rows.keys - first_key) {
    const int position = min(first_key + lane_index(), rows.keys - 1);
    if (count_ <= 0) return;
    const int slot = op.beam_indirection.data != nullptr ? op.beam_indirection[rows.first][position] : rows.slot;
    key_ = slot * op.cache.positions + position;
  }

  PINNA_INLINE void prefetch() const {
    if (count_ <= 0) return;
    prefetch_line(plane(0) + int64_t{key_} * head_size);
    prefetch_line(plane(1) + int64_t{key_} * head_size);
  }

  PINNA_INLINE void start(char* tiles) const {
    if (count_ <= 0) return;
    const int piece = lane_index() % 8;
#pragma unroll
    for (int pass = 0; pass < chunk_keys / 4; ++pass) {
      const int row = pass * 4 + lane_index() / 8;
      const int64_t offset = int64_t{__shfl_sync(whole_warp, key_, row)} * head_size + piece * 8;
      start_copy(tiles + swizzled(row, piece), plane(0) + offset, row < count_);
      start_copy(tiles + swizzled(chunk_keys + row, piece), plane(1) + offset, row < count_);
    }
    close_copy_group();
  }

 private:
  PINNA_INLINE const __half* plane(int half) const {
    return static_cast<const __half*>(op_.cache.data) + op_.cache.index(half * op_.cache.heads + blockIdx.y, {0, 0});
  }

  const CachedAttentionArguments& op_;
  int count_;
  int key_ = 0;
};

// Two columns of a row's result over some of the keys.
struct Part {
  float2 values;
  float2 total;  // the maximum and the sum

  PINNA_INLINE void store(float* row, int col) const {
    *reinterpret_cast<float2*>(row + col) = values;
    if (col == 0) *reinterpret_cast<float2*>(row + head_size) = total;
  }
};

PINNA_INLINE void store_parts(const OnlineSoftmax& softmax, float* parts, int count) {
#pragma unroll
  for (int half = 0; half < 2; ++half) {
    const int row = fragment_row() + 8 * half;
    const float2 total{softmax.max[half], reduce_lanes<4>(softmax.sum[half], Sum{})};
    if (row >= count) continue;
#pragma unroll
    for (int i = 0; i < head_size / 8; ++i) {
      const Part part{{softmax.out[i][2 * half], softmax.out[i][2 * half + 1]}, total};
      part.store(parts + row * part_floats, i * 8 + fragment_col());
    }
  }
}

// A warp merges a row's `count` parts, which lie `stride` floats apart.
PINNA_INLINE Part merge(const float* row, int stride, int count) {
  Part parts[Arguments::max_parts];
  Part merged{{0, 0}, {-INFINITY, 0}};
#pragma unroll
  for (int i = 0; i < Arguments::max_parts; ++i) {
    const auto* pairs = reinterpret_cast<const float2*>(row + i * stride);
    parts[i] = i < count ? Part{pairs[lane_index()], pairs[head_size / 2]} : Part{{0, 0}, {-INFINITY, 0}};
    merged.total.x = fmaxf(merged.total.x, parts[i].total.x);
  }
#pragma unroll
  for (const Part& part : parts) {
    const float fade = fast_exp2(part.total.x - softmax_shift(merged.total.x));
    merged.values = {merged.values.x + fade * part.values.x, merged.values.y + fade * part.values.y};
    merged.total.y += fade * part.total.y;
  }
  return merged;
}

PINNA_INLINE void store_result(const CachedAttentionArguments& op, int row, const Part& part) {
  const float inverse = part.total.y == 0 ? 0 : __fdividef(1, part.total.y);
  const int col = blockIdx.y * head_size + lane_index() * 2;
  *reinterpret_cast<uint32_t*>(row_of<__half>(op.out, row) + col) =
      pack_halves(part.values.x * inverse, part.values.y * inverse);
}

// Where the blocks of one head leave their parts, as [row][block], and which of them goes on to merge these.
#if __CUDA_ARCH__ >= 900

// The parts go straight to the first block's shared memory and count themselves there, so that nobody needs a fence.
class Meeting {
 public:
  PINNA_INLINE Meeting(const Arguments&, const RowTile& rows)
      : arrival_(*reinterpret_cast<Barrier*>(dynamic_shared() + blockDim.x / warp_size * Arguments::chunk_bytes)) {
    if (gridDim.x == 1) return;
    if (threadIdx.x == 0 && blockIdx.x == 0) {
      arrival_.initialise(1);
      arrival_.arrive_expecting(rows.count * gridDim.x * (head_size + 2) * sizeof(float));
      publish_barriers();
    }
    __syncwarp();
    meet_cluster();
  }

  PINNA_INLINE void leave(const Part& part, int row) const {
    const float* to = parts() + (row * gridDim.x + blockIdx.x) * part_floats;
    send_to_first_block(to + lane_index() * 2, part.values, arrival_);
    if (lane_index() == 0) send_to_first_block(to + head_size, part.total, arrival_);
  }

  PINNA_INLINE const float* arrive() const {
    if (blockIdx.x != 0) return nullptr;
    arrival_.await(0);
    return parts();
  }

 private:
  PINNA_INLINE const float* parts() const { return reinterpret_cast<const float*>(&arrival_ + 1); }

  Barrier& arrival_;
};

#else

// The parts go through L2, and the last block to draw a ticket merges them.
class Meeting {
 public:
  PINNA_INLINE Meeting(const Arguments& op, const RowTile&) {
    const int team = blockIdx.z * gridDim.y + blockIdx.y;
    parts_ = op.parts + int64_t{team} * gridDim.x * min(op.attention.group, Arguments::tile_rows) * part_floats;
    ticket_ = op.tickets + team;
  }

  PINNA_INLINE void leave(const Part& part, int row) const {
    part.store(parts_ + (row * gridDim.x + blockIdx.x) * part_floats, lane_index() * 2);
  }

  // The count wraps, which leaves it at zero for the next kernel.
  PINNA_INLINE const float* arrive() const {
    __threadfence();
    __syncthreads();
    const bool last = __syncthreads_or(threadIdx.x == 0 && atomicInc(ticket_, gridDim.x - 1) == gridDim.x - 1);
    __threadfence();
    return last ? parts_ : nullptr;
  }

 private:
  float* parts_;
  uint32_t* ticket_;
};

#endif

}  // namespace

PINNA_KERNEL(Arguments::max_parts* warp_size, 2) cached_attention_mma(const __grid_constant__ Arguments arguments) {
  const CachedAttentionArguments& op = arguments.attention;
  release_next_kernel();
  const int warp = warp_index();
  const int warps = blockDim.x / warp_size;
  char* tiles = dynamic_shared() + warp * Arguments::chunk_bytes;
  const RowTile rows(op);
  const int own_first_key = (blockIdx.x * warps + warp) * chunk_keys;
  const int key_step = gridDim.x * warps * chunk_keys;
  const Chunk first_chunk(op, rows, own_first_key);
  arguments.settled ? first_chunk.start(tiles) : first_chunk.prefetch();
  Chunk(op, rows, own_first_key + key_step).prefetch();
  const Meeting meeting(arguments, rows);
  await_earlier_kernels();

  WarpAttention<1> attention;
  load_queries(attention.q[0], row_of<__half>(op.q, rows.first) + blockIdx.y * head_size, op.q.stride, 0, rows.count);
  if (!arguments.settled) first_chunk.start(tiles);
  for (int first_key = own_first_key; first_key < rows.keys; first_key += key_step) {
    await_copies();
    __syncwarp();
    attention.absorb<chunk_keys>(tiles, tiles + chunk_keys * tile_row_bytes, op.scale, [&](int, auto& scores) {
      hide_keys(scores, rows.seen[0] - first_key, rows.seen[1] - first_key);
    });
    __syncwarp();
    Chunk(op, rows, first_key + key_step).start(tiles);
  }
  store_parts(attention.softmax[0], reinterpret_cast<float*>(tiles), rows.count);
  __syncthreads();

  for (int row = warp; row < rows.count; row += warps) {
    const Part part = merge(reinterpret_cast<float*>(dynamic_shared()) + row * part_floats,
                            Arguments::chunk_bytes / sizeof(float), warps);
    gridDim.x == 1 ? store_result(op, rows.first + row, part) : meeting.leave(part, row);
  }
  const float* parts = gridDim.x == 1 ? nullptr : meeting.arrive();
  for (int row = warp; parts != nullptr && row < rows.count; row += warps) {
    store_result(op, rows.first + row, merge(parts + row * gridDim.x * part_floats, part_floats, gridDim.x));
  }
}

}  // namespace pinna::cuda
