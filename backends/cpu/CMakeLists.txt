file(GLOB sources CONFIGURE_DEPENDS *.cpp)
pinna_add_layer(cpu SOURCES ${sources} LINKS pinna_compute)
target_include_directories(pinna_cpu PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(pinna_backends PUBLIC pinna_cpu)
target_compile_definitions(pinna_backends PRIVATE PINNA_HAS_CPU)

# Compiles files of simd/ once more, for one instruction set, into the namespace pinna::cpu::<name>.
function(pinna_add_instruction_set name)
  cmake_parse_arguments(PARSE_ARGV 1 set "" "" "SOURCES;FLAGS")
  list(TRANSFORM set_SOURCES PREPEND simd/)
  pinna_add_layer(cpu_${name} OWN_FLAGS SOURCES ${set_SOURCES} LINKS pinna_cpu)
  target_compile_definitions(pinna_cpu_${name} PRIVATE PINNA_INSTRUCTION_SET=${name})
  # The compiler may not fuse multiplies and adds by itself, so that every inlined copy of a loop rounds the same way.
  # Unoptimised kernels are too slow to use, so a debug build optimises them too.
  target_compile_options(pinna_cpu_${name} PRIVATE ${set_FLAGS} -O2 -ffp-contract=off -fno-math-errno)
  if(CMAKE_CXX_FLAGS MATCHES "-fsanitize=")
    # The checks that are turned off here would make the kernels take minutes to compile and to run; use-after-scope
    # detection keeps accumulators out of registers. AddressSanitizer still checks the bounds of every access.
    target_compile_options(pinna_cpu_${name} PRIVATE -fno-sanitize=thread,undefined,float-cast-overflow
      -fno-sanitize-address-use-after-scope)
  endif()
  if(MINGW AND CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
    # GCC does not align the stack beyond 16 bytes on Windows, yet spills wider vectors as if it did.
    target_compile_options(pinna_cpu_${name} PRIVATE -Wa,-muse-unaligned-vector-move)
  endif()
endfunction()

set(matmuls gemm.cpp direct_conv.cpp)
set(everything ${matmuls} gemv.cpp rows.cpp)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(aarch64|arm64|ARM64)$")
  pinna_add_instruction_set(neon SOURCES ${everything})
  if(NOT APPLE) # Every Arm processor of Apple's has the dot product, so its compilers need no flag.
    set(dot_product -march=armv8.2-a+dotprod)
  endif()
  pinna_add_instruction_set(neon_dot SOURCES ${matmuls} FLAGS ${dot_product})
else()
  set(avx2 -mavx2 -mfma -mf16c)
  set(avx512 ${avx2} -mavx512f -mavx512bw -mavx512dq -mavx512vl)
  pinna_add_instruction_set(baseline SOURCES ${everything})
  pinna_add_instruction_set(avx2 SOURCES ${everything} FLAGS ${avx2})
  pinna_add_instruction_set(avx_vnni SOURCES ${matmuls} FLAGS ${avx2} -mavxvnni)
  pinna_add_instruction_set(avx512 SOURCES ${everything} FLAGS ${avx512})
  pinna_add_instruction_set(avx512_vnni SOURCES ${matmuls} FLAGS ${avx512} -mavx512vnni)
  pinna_add_instruction_set(amx SOURCES gemm_amx.cpp FLAGS ${avx512} -mavx512bf16 -mamx-tile -mamx-int8 -mamx-bf16)
endif()
