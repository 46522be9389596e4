pinna_add_layer(backends SOURCES backends.cpp LINKS pinna_compute)
target_include_directories(pinna_backends PUBLIC ${PROJECT_SOURCE_DIR})

# A back end that can be built defines its layer, and PINNA_HAS_<NAME> for backends.cpp.
add_subdirectory(cpu)

if(PINNA_CUDA)
  add_subdirectory(cuda)
endif()

if(PINNA_VULKAN)
  add_subdirectory(vulkan)
endif()

get_property(layers GLOBAL PROPERTY PINNA_LAYERS)

# Every layer with its internal headers, for the tests and benchmarks.
add_library(pinna_internal STATIC EXCLUDE_FROM_ALL)
pinna_configure_target(pinna_internal)
target_link_libraries(pinna_internal PUBLIC ${layers})
