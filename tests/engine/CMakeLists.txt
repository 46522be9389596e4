pinna_add_test_program(engine pinna_internal)
add_test(NAME engine COMMAND pinna-test-engine)
