shoal_unit_test(nearest shoal_kmeans_parts)
foreach(script lloyd formats errors survival)
  shoal_test(${script} ${CMAKE_CURRENT_SOURCE_DIR}/${script}.sh)
endforeach()
