pinna_sources(sources ${CMAKE_CURRENT_SOURCE_DIR})
add_executable(pinna-bench ${sources})
pinna_configure_program(pinna-bench)
set_source_files_properties(cpu_peaks.cpp
  PROPERTIES COMPILE_OPTIONS "-O2;-ffp-contract=fast" SKIP_PRECOMPILE_HEADERS ON)
target_link_libraries(pinna-bench PRIVATE pinna_internal)
