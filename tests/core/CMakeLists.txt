shoal_unit_test(match_queue shoal_core)
shoal_unit_test(members shoal_core)
shoal_unit_test(map shoal_core)
shoal_unit_test(time_slice shoal_core)

# Twenty ranks are more than a rank has rings, so some pairs keep to the inbox.
shoal_job_test(messages shoal_core SOURCES job.c RANKS 2 3 20)
shoal_job_test(collectives shoal_core SOURCES job.c RANKS 2 5)
shoal_job_test(interruptions shoal_core SOURCES job.c RANKS 3)
shoal_job_test(neighbour shoal_core SOURCES job.c RANKS 2)

shoal_test_program(single_copy shoal_core SOURCES job.c)
shoal_test_program(crowd shoal_core SOURCES job.c)
foreach(mode allowed refused)
  shoal_test(single_copy.${mode} env CMOCKA_TEST_ABORT=1 mpiexec -n 2 $<TARGET_FILE:core_single_copy> ${mode})
endforeach()
shoal_test(crowd bash ${CMAKE_CURRENT_SOURCE_DIR}/crowd.sh $<TARGET_FILE:core_crowd>)
