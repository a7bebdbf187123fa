shoal_unit_test(cpus shoal_core)
shoal_unit_test(host_map shoal_core)
shoal_unit_test(job shoal_core)
shoal_unit_test(pmi shoal_core)
shoal_unit_test(assembly shoal_core)

# The rank that the tests of launchers start.
shoal_test_program(member shoal_core)
