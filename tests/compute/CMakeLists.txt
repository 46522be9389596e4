pinna_add_test_program(compute pinna_core pinna_compute)
add_test(NAME compute COMMAND pinna-test-compute)
