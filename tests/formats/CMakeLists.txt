pinna_add_unit_tests(formats)

if(TARGET pinna-cli)
  add_test(NAME cli-models COMMAND pytest-3 -q ${PROJECT_SOURCE_DIR}/tests/cli/test_models.py)
  set_tests_properties(cli-models PROPERTIES ENVIRONMENT PINNA_BUILD=${PROJECT_BINARY_DIR})
endif()
