add_executable(pinna-bench-jobs main.cpp)
pinna_configure_program(pinna-bench-jobs)
target_include_directories(pinna-bench-jobs PRIVATE ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(pinna-bench-jobs PRIVATE pinna_internal)
