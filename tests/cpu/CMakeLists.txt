pinna_add_test_program(cpu pinna_internal)
add_test(NAME cpu COMMAND pinna-test-cpu)
