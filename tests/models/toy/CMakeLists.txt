pinna_add_unit_tests(toy-family)
