shoal_unit_test(number shoal_core)
