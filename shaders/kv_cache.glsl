// The layout of the KV cache. A plane holds one layer's keys or its values, as [slot][head][position][HEAD_SIZE].
// A slot mapping has a row of (slot, position) for each row of the op, and a negative slot marks an idle row.

// This equals KvCacheShape::head_size.
const uint HEAD_SIZE = 64;
