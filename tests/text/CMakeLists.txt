pinna_add_unit_tests(text)
target_link_libraries(pinna-test-text PRIVATE utf8cpp)
