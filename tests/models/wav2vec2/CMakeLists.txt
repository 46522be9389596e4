add_executable(pinna-wav2vec2-logits logits.cpp)
pinna_configure_program(pinna-wav2vec2-logits)
target_link_libraries(pinna-wav2vec2-logits PRIVATE pinna_internal)

if(TARGET pinna-cli)
  add_test(NAME wav2vec2 COMMAND pytest-3 -q ${CMAKE_CURRENT_SOURCE_DIR}/test_random_models.py)
  set_tests_properties(wav2vec2 PROPERTIES ENVIRONMENT PINNA_BUILD=${PROJECT_BINARY_DIR})
endif()
