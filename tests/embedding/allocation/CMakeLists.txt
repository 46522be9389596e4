# A program of its own, since it replaces operator new.
pinna_add_unit_tests(allocation)
