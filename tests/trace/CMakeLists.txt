shoal_unit_test(waits shoal_core)
