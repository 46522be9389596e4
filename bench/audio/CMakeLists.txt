add_executable(pinna-bench-audio main.cpp)
pinna_configure_program(pinna-bench-audio)
target_link_libraries(pinna-bench-audio PRIVATE pinna_internal)
