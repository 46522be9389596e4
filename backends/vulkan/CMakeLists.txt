include(${PROJECT_SOURCE_DIR}/cmake/vulkan_tools.cmake)

if(NOT PINNA_GLSLANG OR NOT PINNA_SPIRV_CROSS OR NOT PINNA_VULKAN_HEADERS)
  message(STATUS "Pinna: no Vulkan back end, which needs glslang, spirv-cross and Vulkan's headers")
  return()
endif()

# Each is KERNEL:SHADER, where the variants of a kernel share its declarations.
set(shaders attention attention_scores cached_attention process_logits conv1d elementwise embed layer_norm linear probe
  sample softmax)
list(TRANSFORM shaders REPLACE "^(.+)$" "\\1:\\1")
list(APPEND shaders linear:linear_few_rows)

pinna_check_vulkan_matrices(has_matrices)
if(has_matrices)
  list(APPEND shaders attention:attention_coopmat attention:attention_coopmat2 linear:linear_coopmat)
else()
  message(STATUS "Pinna: Vulkan's plain kernels only, as glslang or the headers predate cooperative matrices")
endif()

set(include_folder ${CMAKE_CURRENT_BINARY_DIR}/include)
set(generated ${include_folder}/vulkan_generated)
file(MAKE_DIRECTORY ${generated})
# Only Vulkan's own folders are exposed: the rest of a system's or conda's headers may not suit the target.
foreach(folder vulkan vk_video)
  if(EXISTS ${PINNA_VULKAN_HEADERS}/${folder})
    file(CREATE_LINK ${PINNA_VULKAN_HEADERS}/${folder} ${include_folder}/${folder} SYMBOLIC)
  endif()
endforeach()

file(GLOB shared_glsl CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/shaders/*.glsl)
foreach(pair ${shaders})
  string(REGEX REPLACE ".*:" "" shader ${pair})
  set(source ${PROJECT_SOURCE_DIR}/shaders/${shader}.comp)
  pinna_vulkan_version_of(${shader} version)
  add_custom_command(OUTPUT ${generated}/${shader}.spv
    COMMAND ${PINNA_GLSLANG} --quiet --target-env ${version} ${source} -o ${generated}/${shader}.spv
    DEPENDS ${source} ${shared_glsl}
    VERBATIM)
  list(APPEND binaries ${generated}/${shader}.spv)
endforeach()

set(reflect ${PROJECT_SOURCE_DIR}/cmake/vulkan_reflect.cmake)
list(JOIN shaders "," shader_list)
add_custom_command(OUTPUT ${generated}/kernels.h ${generated}/kernels.cpp
  COMMAND ${CMAKE_COMMAND} -DFOLDER=${generated} -DSHADERS=${shader_list} -DSPIRV_CROSS=${PINNA_SPIRV_CROSS}
    -P ${reflect}
  DEPENDS ${binaries} ${reflect}
  VERBATIM)

pinna_sources(sources ${CMAKE_CURRENT_SOURCE_DIR})
pinna_add_layer(vulkan SOURCES ${sources} ${generated}/kernels.cpp ${generated}/kernels.h LINKS pinna_compute)
target_include_directories(pinna_vulkan PRIVATE ${PROJECT_SOURCE_DIR})
target_include_directories(pinna_vulkan SYSTEM PRIVATE ${include_folder})
target_compile_definitions(pinna_vulkan PRIVATE VK_NO_PROTOTYPES PINNA_VULKAN_MATRICES=$<BOOL:${has_matrices}>)
target_link_libraries(pinna_vulkan PRIVATE pinna::zlib)
set_target_properties(pinna_vulkan PROPERTIES PINNA_SPIRV "${binaries}" PINNA_HAS_MATRICES ${has_matrices})

target_link_libraries(pinna_backends PUBLIC pinna_vulkan)
target_compile_definitions(pinna_backends PRIVATE PINNA_HAS_VULKAN)
