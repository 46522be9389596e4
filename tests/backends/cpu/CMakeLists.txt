pinna_add_unit_tests(cpu)
