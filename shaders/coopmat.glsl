// Cooperative matrix (tensor core) types for one MMA_M x MMA_N x MMA_K multiply-accumulate by a subgroup. The kernels
// declare shared memory as uvec4, so the offsets and strides of coopMatLoad and coopMatStore count 16-byte units.
//
// An array of matrices stays in registers only if every loop that indexes it is unrolled, and a kernel is several times
// slower if the array spills to memory. NVIDIA's compiler does not unroll a loop that contains a loop of unknown length
// or a call to a long function.

#if INT8
#define Operand int8_t
#define Sum int
#else
#define Operand float16_t
#define Sum float
#endif

#define MatrixA coopmat<Operand, gl_ScopeSubgroup, MMA_M, MMA_K, gl_MatrixUseA>
#define MatrixB coopmat<Operand, gl_ScopeSubgroup, MMA_K, MMA_N, gl_MatrixUseB>
#define Accumulator coopmat<Sum, gl_ScopeSubgroup, MMA_M, MMA_N, gl_MatrixUseAccumulator>
#define HalfAccumulator coopmat<float16_t, gl_ScopeSubgroup, MMA_M, MMA_N, gl_MatrixUseAccumulator>

const int ROW_MAJOR = gl_CooperativeMatrixLayoutRowMajor;
const int COLUMN_MAJOR = gl_CooperativeMatrixLayoutColumnMajor;

// This barrier orders one subgroup's accesses to the part of shared memory that only it uses. lavapipe takes every
// control barrier for the workgroup's, and so loses its place if only some subgroups reach one.
void sync_subgroup() {
  if (LOCKSTEP) {
    memoryBarrier(gl_ScopeSubgroup, gl_StorageSemanticsShared, gl_SemanticsAcquireRelease);
  } else {
    controlBarrier(gl_ScopeSubgroup, gl_ScopeSubgroup, gl_StorageSemanticsShared, gl_SemanticsAcquireRelease);
  }
}
