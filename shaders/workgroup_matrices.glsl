// NVIDIA's matrices that span a workgroup, which the driver stages through shared memory itself.

#define Matrix(type, rows, columns, use) coopmat<type, gl_ScopeWorkgroup, rows, columns, gl_MatrixUse##use>
#define Layout tensorLayoutNV<2>
#define ClampedLayout tensorLayoutNV<2, gl_CooperativeMatrixClampModeConstantNV>
#define TRANSPOSED createTensorViewNV(2, false, 1, 0)

// Strides are whole octets, and the masks let the compiler see that, so that it loads 16 bytes at a time.
Layout layout_of(uint rows, uint columns, uint stride) {
  return setTensorLayoutStrideNV(setTensorLayoutDimensionNV(createTensorLayoutNV(2), rows, columns), stride & ~7u, 1);
}

// Loads zeros outside the tensor, and stores nothing there.
ClampedLayout clamped_layout_of(uint rows, uint columns, uint stride) {
  const ClampedLayout empty = createTensorLayoutNV(2, gl_CooperativeMatrixClampModeConstantNV);
  return setTensorLayoutStrideNV(setTensorLayoutDimensionNV(empty, rows, columns & ~7u), stride & ~7u, 1);
}
