// How the attention kernels on subgroup matrices lay a tile of one head out in shared memory. A vec8 is eight
// consecutive f16 elements of a row.

// A head is padded to whole matrices: the queries with zeros, and the other operands with copies of their last columns.
const uint PADDED_HEAD = (HEAD_SIZE + 15) / 16 * 16;
const uint HEAD_MMAS = PADDED_HEAD / MMA_N;
const uint HEAD_VEC8S = PADDED_HEAD / 8;
// The row pitch, in 16-byte units, is odd so that the rows of a matrix fall in different shared memory banks.
const uint PITCH = HEAD_VEC8S + 1;
// Each thread moves this many vec8s of a tile.
const uint FETCHES = (TILE_KEYS * HEAD_VEC8S + THREADS - 1) / THREADS;
const uint MATRIX_QUADS = MMA_N / 4;

uint column_of(Tile tile, uint vec8) { return first_column_of(tile) + min(vec8, HEAD_SIZE / 8 - 1) * 8; }
