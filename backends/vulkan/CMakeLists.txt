include(${PROJECT_SOURCE_DIR}/cmake/vulkan_tools.cmake)

if(NOT PINNA_GLSLANG OR NOT PINNA_SPIRV_CROSS OR NOT PINNA_VULKAN_HEADERS OR NOT Python3_FOUND)
  message(STATUS "Pinna: no Vulkan back end, which needs glslang, spirv-cross, Python 3 and Vulkan's headers")
  return()
endif()

# Each entry is KERNEL:SHADER. The shaders of one kernel have the same bindings and constants, and share a C++ struct.
# A shader whose name ends in _int8 or _f16 is compiled from the file without that ending, with INT8 or F16_PAIRS as 1.
set(shaders append_token attention attention_scores cached_attention chunk_moments elementwise embed gated_conv gather
  gather_logprobs gemm group_norm im2col layer_norm lstm_cell merge_moments process_logits quantise residual_norm
  softmax top_k transducer_step transpose)
list(TRANSFORM shaders REPLACE "^(.+)$" "\\1:\\1")
list(APPEND shaders attention:attention_f16 gemm:gemv gemm:gemm_int8 im2col:depthwise_conv)

pinna_check_vulkan_coopmat(has_coopmat)
if(has_coopmat)
  list(APPEND shaders attention:attention_coopmat attention:attention_coopmat2 attention:attention_relative
    gemm:gemm_coopmat gemm:gemm_coopmat_int8)
else()
  message(STATUS "Pinna: Vulkan's plain kernels only, as glslang or the headers predate cooperative matrices")
endif()

set(include_folder ${CMAKE_CURRENT_BINARY_DIR}/include)
set(generated ${include_folder}/vulkan_generated)
file(MAKE_DIRECTORY ${generated})
# Only Vulkan's own folders go on the include path, because the other headers beside them are the build machine's and
# would break a cross build.
foreach(folder vulkan vk_video)
  if(EXISTS ${PINNA_VULKAN_HEADERS}/${folder})
    file(CREATE_LINK ${PINNA_VULKAN_HEADERS}/${folder} ${include_folder}/${folder} SYMBOLIC)
  endif()
endforeach()

file(GLOB shared_glsl CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/shaders/*.glsl)
list(APPEND shared_glsl ${PROJECT_SOURCE_DIR}/runtime/compute/kv_head_size.h)
foreach(pair ${shaders})
  string(REGEX REPLACE ".*:" "" shader ${pair})
  string(REGEX REPLACE "_(int8|f16)$" "" file ${shader})
  string(COMPARE EQUAL ${file}_int8 ${shader} is_int8)
  string(COMPARE EQUAL ${file}_f16 ${shader} is_f16)
  set(source ${PROJECT_SOURCE_DIR}/shaders/${file}.comp)
  pinna_vulkan_version_of(${shader} version)
  add_custom_command(OUTPUT ${generated}/${shader}.spv
    COMMAND ${PINNA_GLSLANG} --quiet --target-env ${version} -DINT8=${is_int8} -DF16_PAIRS=${is_f16} ${source}
      -o ${generated}/${shader}.spv
    DEPENDS ${source} ${shared_glsl}
    VERBATIM)
  list(APPEND binaries ${generated}/${shader}.spv)
endforeach()

set(reflect ${PROJECT_SOURCE_DIR}/cmake/vulkan_reflect.py)
add_custom_command(OUTPUT ${generated}/kernels.h ${generated}/kernels.cpp
  COMMAND ${Python3_EXECUTABLE} ${reflect} --spirv-cross ${PINNA_SPIRV_CROSS} --folder ${generated} ${shaders}
  DEPENDS ${binaries} ${reflect}
  VERBATIM)

pinna_sources(sources ${CMAKE_CURRENT_SOURCE_DIR})
pinna_add_layer(vulkan SOURCES ${sources} ${generated}/kernels.cpp ${generated}/kernels.h LINKS pinna_compute)
target_include_directories(pinna_vulkan PRIVATE ${PROJECT_SOURCE_DIR})
target_include_directories(pinna_vulkan SYSTEM PRIVATE ${include_folder})
target_compile_definitions(pinna_vulkan PRIVATE VK_NO_PROTOTYPES PINNA_VULKAN_COOPMAT=$<BOOL:${has_coopmat}>)
set_target_properties(pinna_vulkan PROPERTIES PINNA_SPIRV "${binaries}" PINNA_HAS_COOPMAT ${has_coopmat})

target_link_libraries(pinna_backends PUBLIC pinna_vulkan)
target_compile_definitions(pinna_backends PRIVATE PINNA_HAS_VULKAN)
