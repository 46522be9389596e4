// CachedAttention on mma.sync, for an f16 KV cache, with split-KV as in Flash-Decoding. For one head and up to 16 rows
// that share a KV slot, the cached positions are divided among several blocks and their warps in chunks of 32 keys. The
// warps' partial results are merged in shared memory. The blocks' results are merged in the first block of a cluster
// or, before Hopper, through global memory. Latency bounds it in a decoder step, so it fetches K and V while earlier
// kernels still run.
#include "backends/cuda/kernels/hopper.cuh"
#include "backends/cuda/kernels/online_softmax.cuh"

namespace pinna::cuda {
namespace {

using Arguments = SplitKvArguments;
constexpr int chunk_keys = Arguments::chunk_keys;
constexpr int partial_floats = Arguments::partial_floats;

using Memory = SplitKvMemory<char*>;

PINNA_INLINE Memory block_memory() { return {dynamic_shared(), blockDim.x / warp_size}; }

// The query rows of this block. The grid is (splits, heads, row tiles).
struct RowTile {
  int first;
  int count;
  int slot;
  int keys;             // the most keys that any of the rows attends to
  int visible_keys[2];  // the keys that the lane's upper and lower row attend to

  PINNA_INLINE explicit RowTile(const CachedAttentionArguments& op) {
    const int tiles = (op.group + Arguments::tile_rows - 1) / Arguments::tile_rows;
    const int first_of_group = blockIdx.z / tiles * op.group;
    first = first_of_group + blockIdx.z % tiles * Arguments::tile_rows;
    count = min(Arguments::tile_rows, first_of_group + op.group - first);
    slot = op.slot_mapping[first_of_group]->slot;
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      const KvSlot location = *op.slot_mapping[first + min(fragment_row() + 8 * half, count - 1)];
      visible_keys[half] = location.slot == no_slot ? 0 : location.position + 1;
    }
    keys = reduce_lanes(max(visible_keys[0], visible_keys[1]), [](int a, int b) { return max(a, b); });
  }
};

// The 32 keys and values that a warp processes at a time. Each lane looks up where one of them lies in the KV cache,
// through the beam indirection if there is one.
class KvChunk {
 public:
  PINNA_INLINE KvChunk(const CachedAttentionArguments& op, const RowTile& rows, int first_key)
      : op_(op), count_(rows.keys - first_key) {
    const int position = min(first_key + lane_index(), rows.keys - 1);
    if (count_ <= 0) return;
    const int slot = op.beam_indirection.data != nullptr ? op.beam_indirection[rows.first][position] : rows.slot;
    position_in_plane_ = slot * op.cache.positions + position;
  }

  PINNA_INLINE void prefetch() const {
    if (count_ <= 0) return;
    prefetch_l2(plane(0) + int64_t{position_in_plane_} * head_size);
    prefetch_l2(plane(1) + int64_t{position_in_plane_} * head_size);
  }

  PINNA_INLINE void start(char* tiles) const {
    if (count_ <= 0) return;
    const int piece = lane_index() % 8;
#pragma unroll
    for (int pass = 0; pass < chunk_keys / 4; ++pass) {
      const int row = pass * 4 + lane_index() / 8;
      const int64_t offset = int64_t{__shfl_sync(whole_warp, position_in_plane_, row)} * head_size + piece * 8;
      cp_async(tiles + swizzled(row, piece), plane(0) + offset, row < count_);
      cp_async(tiles + swizzled(chunk_keys + row, piece), plane(1) + offset, row < count_);
    }
    cp_async_commit();
  }

 private:
  PINNA_INLINE const __half* plane(int half) const {
    return static_cast<const __half*>(op_.cache.data) + op_.cache.index(half * op_.cache.heads + blockIdx.y, {0, 0});
  }

  const CachedAttentionArguments& op_;
  int count_;
  int position_in_plane_ = 0;
};

// Two columns of a row's attention output over a subset of the keys, not yet divided by the softmax sum.
struct Partial {
  float2 values;
  float2 total;  // the softmax maximum (x) and sum (y) over those keys

  PINNA_INLINE void store(float* row, int col) const {
    *reinterpret_cast<float2*>(row + col) = values;
    if (col == 0) *reinterpret_cast<float2*>(row + head_size) = total;
  }
};

PINNA_INLINE void store_partials(const OnlineSoftmax<>& softmax, float* partials, int count) {
#pragma unroll
  for (int half = 0; half < 2; ++half) {
    const int row = fragment_row() + 8 * half;
    const float2 total{softmax.max[half], reduce_lanes<4>(softmax.sum[half], Sum{})};
    if (row >= count) continue;
#pragma unroll
    for (int i = 0; i < head_size / 8; ++i) {
      const Partial partial{{softmax.out[i][2 * half], softmax.out[i][2 * half + 1]}, total};
      partial.store(partials + row * partial_floats, i * 8 + fragment_col());
    }
  }
}

// Merges a row's `count` partial results, which lie `stride` floats apart. Each lane of the warp takes two columns.
PINNA_INLINE Partial merge(const float* row, int stride, int count) {
  Partial partials[Arguments::max_partials];
  Partial merged{{0, 0}, {-INFINITY, 0}};
#pragma unroll
  for (int i = 0; i < Arguments::max_partials; ++i) {
    const auto* pairs = reinterpret_cast<const float2*>(row + i * stride);
    partials[i] = i < count ? Partial{pairs[lane_index()], pairs[head_size / 2]} : Partial{{0, 0}, {-INFINITY, 0}};
    merged.total.x = fmaxf(merged.total.x, partials[i].total.x);
  }
#pragma unroll
  for (const Partial& partial : partials) {
    const float rescale = fast_exp2(partial.total.x - softmax_shift(merged.total.x));
    merged.values = {merged.values.x + rescale * partial.values.x, merged.values.y + rescale * partial.values.y};
    merged.total.y += rescale * partial.total.y;
  }
  return merged;
}

PINNA_INLINE void store_result(const CachedAttentionArguments& op, int row, const Partial& partial) {
  const float inverse = partial.total.y == 0 ? 0 : __fdividef(1, partial.total.y);
  const int col = blockIdx.y * head_size + lane_index() * 2;
  *reinterpret_cast<uint32_t*>(row_of<__half>(op.out, row) + col) =
      pack_halves(partial.values.x * inverse, partial.values.y * inverse);
}

// SplitExchange collects the partial results of one head's blocks as [row][block]. Every block calls publish() for each
// row and then arrive(), which returns the partial results to the one block that must merge them, and null to the
// others.
#if __CUDA_ARCH__ >= 900

// The blocks form a cluster and write to the first block's shared memory with st.async. Its mbarrier counts the bytes
// as they arrive, so no memory fence is needed.
class SplitExchange {
 public:
  PINNA_INLINE SplitExchange(const Arguments&, const RowTile& rows)
      : arrival_(*reinterpret_cast<Mbarrier*>(block_memory().cluster_barrier())) {
    if (gridDim.x == 1) return;
    if (threadIdx.x == 0 && blockIdx.x == 0) {
      arrival_.initialise(1);
      arrival_.arrive_expect_tx(rows.count * gridDim.x * (head_size + 2) * sizeof(float));
      fence_barrier_init();
    }
    __syncwarp();
    cluster_sync_relaxed();
  }

  PINNA_INLINE void publish(const Partial& partial, int row) const {
    const float* to = partials() + (row * gridDim.x + blockIdx.x) * partial_floats;
    send_to_first_block(to + lane_index() * 2, partial.values, arrival_);
    if (lane_index() == 0) send_to_first_block(to + head_size, partial.total, arrival_);
  }

  PINNA_INLINE const float* arrive() const {
    if (blockIdx.x != 0) return nullptr;
    arrival_.wait(0);
    return partials();
  }

 private:
  PINNA_INLINE const float* partials() const {
    return reinterpret_cast<const float*>(block_memory().cluster_partials());
  }

  Mbarrier& arrival_;
};

#else

// The blocks write to global memory and increment an arrival counter. The last block to arrive does the merge.
class SplitExchange {
 public:
  PINNA_INLINE SplitExchange(const Arguments& op, const RowTile&) {
    const int head_tile = blockIdx.z * gridDim.y + blockIdx.y;
    partials_ =
        op.partials + int64_t{head_tile} * gridDim.x * min(op.attention.group, Arguments::tile_rows) * partial_floats;
    arrival_counter_ = op.arrival_counters + head_tile;
  }

  PINNA_INLINE void publish(const Partial& partial, int row) const {
    partial.store(partials_ + (row * gridDim.x + blockIdx.x) * partial_floats, lane_index() * 2);
  }

  // atomicInc wraps the counter to zero on the last arrival, ready for the next kernel.
  PINNA_INLINE const float* arrive() const {
    __threadfence();
    __syncthreads();
    const bool last = __syncthreads_or(threadIdx.x == 0 && atomicInc(arrival_counter_, gridDim.x - 1) == gridDim.x - 1);
    __threadfence();
    return last ? partials_ : nullptr;
  }

 private:
  float* partials_;
  uint32_t* arrival_counter_;
};

#endif

}  // namespace

PINNA_KERNEL(Arguments::max_partials* warp_size, 2) cached_attention_mma(const __grid_constant__ Arguments arguments) {
  const CachedAttentionArguments& op = arguments.attention;
  pdl_launch_dependents();
  const int warp = warp_index();
  const int warps = blockDim.x / warp_size;
  char* tiles = block_memory().chunk(warp);
  const RowTile rows(op);
  const int own_first_key = (blockIdx.x * warps + warp) * chunk_keys;
  const int key_step = gridDim.x * warps * chunk_keys;
  const KvChunk first_chunk(op, rows, own_first_key);
  if (arguments.cache_is_constant) {
    first_chunk.start(tiles);
  } else {
    first_chunk.prefetch();
  }
  KvChunk(op, rows, own_first_key + key_step).prefetch();
  const SplitExchange exchange(arguments, rows);
  pdl_wait();

  WarpAttention<1> attention;
  load_queries(attention.q[0], row_of<__half>(op.q, rows.first) + blockIdx.y * head_size, op.q.stride, 0, rows.count);
  if (!arguments.cache_is_constant) first_chunk.start(tiles);
  for (int first_key = own_first_key; first_key < rows.keys; first_key += key_step) {
    cp_async_wait();
    __syncwarp();
    attention.absorb<chunk_keys>(tiles, tiles + chunk_keys * tile_row_bytes, op.scale, [&](int, auto& scores) {
      mask_keys(scores, rows.visible_keys[0] - first_key, rows.visible_keys[1] - first_key);
    });
    __syncwarp();
    KvChunk(op, rows, first_key + key_step).start(tiles);
  }
  store_partials(attention.softmax[0], reinterpret_cast<float*>(tiles), rows.count);
  __syncthreads();

  for (int row = warp; row < rows.count; row += warps) {
    const Partial partial = merge(reinterpret_cast<float*>(dynamic_shared()) + row * partial_floats,
                                  Memory::chunk_bytes / sizeof(float), warps);
    if (gridDim.x == 1) {
      store_result(op, rows.first + row, partial);
    } else {
      exchange.publish(partial, row);
    }
  }
  const float* partials = gridDim.x == 1 ? nullptr : exchange.arrive();
  for (int row = warp; partials != nullptr && row < rows.count; row += warps) {
    store_result(op, rows.first + row, merge(partials + row * gridDim.x * partial_floats, partial_floats, gridDim.x));
  }
}

}  // namespace pinna::cuda
