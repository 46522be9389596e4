// The layout of the KV cache. A plane holds one layer's keys or its values, as [slot][head][position][HEAD_SIZE].
// A slot mapping has a row of (slot, position) for each row of the op, and a negative slot marks an idle row.

#include "../runtime/compute/kv_head_size.h"

const uint HEAD_SIZE = PINNA_KV_HEAD_SIZE;
