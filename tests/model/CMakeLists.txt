pinna_add_test_program(model pinna_internal)
add_test(NAME model COMMAND pinna-test-model)
