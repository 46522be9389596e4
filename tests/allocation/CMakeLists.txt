# A program of its own, since it replaces operator new.
pinna_add_test_program(allocation pinna_internal)
add_test(NAME allocation COMMAND pinna-test-allocation)
