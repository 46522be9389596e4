set(PINNA_CUDA_ARCHS "" CACHE STRING
  "Compute capabilities to compile for, such as 86;90. Empty for this machine's GPUs; ptx for portable PTX alone")
set(PINNA_NVCC_FLAGS "" CACHE STRING "Further flags for nvcc, as a list")
set(PINNA_CUDA_IMAGES "" CACHE PATH
  "The backends/cuda folder of a finished build with the same architectures, to take the compiled kernels from")

find_program(PINNA_NVCC nvcc HINTS ${CUDAToolkit_ROOT} ENV CUDA_PATH PATHS /usr/local/cuda PATH_SUFFIXES bin)
if(NOT PINNA_NVCC)
  message(STATUS "Building without CUDA: nvcc was not found")
  return()
endif()

execute_process(COMMAND ${PINNA_NVCC} --version OUTPUT_VARIABLE version)
string(REGEX MATCH "release ([0-9.]+)" version "${version}")
if(NOT CMAKE_MATCH_1 VERSION_GREATER_EQUAL 12.4)
  message(STATUS "Building without CUDA: ${PINNA_NVCC} is ${version}, and 12.4 or later is needed")
  return()
endif()

file(REAL_PATH ${PINNA_NVCC} nvcc_folder)
cmake_path(GET nvcc_folder PARENT_PATH nvcc_folder)
find_program(PINNA_BIN2C bin2c HINTS ${nvcc_folder} REQUIRED)
find_path(PINNA_CUDA_INCLUDE cuda.h HINTS ${nvcc_folder}/../include NO_CMAKE_FIND_ROOT_PATH REQUIRED)

include(${PROJECT_SOURCE_DIR}/cmake/cuda_kernels.cmake)

string(REGEX MATCHALL "[0-9]+" archs "${PINNA_CUDA_ARCHS}")
if(PINNA_CUDA_ARCHS STREQUAL "")
  pinna_local_cuda_archs(archs)
endif()
list(REMOVE_DUPLICATES archs)
list(SORT archs COMPARE NATURAL)
message(STATUS "Building CUDA kernels with nvcc ${version}, as PTX and for these architectures: [${archs}]")
pinna_cuda_targets("${archs}")

pinna_add_kernels(shared append_token attention cached_attention depthwise_conv elementwise embed gated_conv
  gather_logprobs gemm im2col layer_norm moments process_logits quantise rearrange residual_norm softmax stem_conv
  top_k transducer)
pinna_add_kernels(turing attention_general attention_mma cached_attention_mma conv_mma gemm_mma gemv)
pinna_add_kernels(mma attention_general attention_mma cached_attention_mma conv_mma gemm_mma gemv)
pinna_add_kernels(hopper attention_general attention_hopper attention_relative cached_attention_mma conv_mma gemm_hopper
  gemv)

list(TRANSFORM image_headers REPLACE "(.+)" "#include \"\\1\"\n" OUTPUT_VARIABLE image_includes)
list(JOIN image_includes "" image_includes)
configure_file(images.cpp.in images.cpp @ONLY)

pinna_sources(sources ${CMAKE_CURRENT_SOURCE_DIR})
pinna_add_layer(cuda SOURCES ${sources} ${CMAKE_CURRENT_BINARY_DIR}/images.cpp ${image_headers} LINKS pinna_compute)
target_include_directories(pinna_cuda PRIVATE ${PROJECT_SOURCE_DIR})
target_include_directories(pinna_cuda SYSTEM PRIVATE ${PINNA_CUDA_INCLUDE})
target_link_libraries(pinna_backends PUBLIC pinna_cuda)
target_compile_definitions(pinna_backends PRIVATE PINNA_HAS_CUDA)
