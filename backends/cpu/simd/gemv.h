// The kernels that gemv.cpp contributes to the RowKernels table in rows.cpp. kernels.h documents them.
#pragma once

#include "backends/cpu/kernels.h"

namespace pinna::cpu::PINNA_INSTRUCTION_SET {

void gemv_kv_cache(const KvGemv& gemv);
void dequantise_row(const QuantisedMatrix& matrix, int64_t row, float* out);
void gemv_quantised(const float* a, int64_t rows, const QuantisedMatrix& b, int64_t first_column, int64_t columns,
                    float* c, int64_t c_stride);

}  // namespace pinna::cpu::PINNA_INSTRUCTION_SET
