shoal_unit_test(sharing shoal_sim)
foreach(script cases)
  shoal_test(${script} ${CMAKE_CURRENT_SOURCE_DIR}/${script}.sh)
endforeach()
