foreach(library mpi_abi mpi_mpich)
  add_executable(cluster_census_${library} census.c)
  target_link_libraries(cluster_census_${library} PRIVATE ${library})
endforeach()

# Each program is run under each launcher: the bare start-up, then whole jobs through every interface.
set(programs $<TARGET_FILE:boot_member> $<TARGET_FILE:cluster_census_mpi_abi>
             $<TARGET_FILE:cluster_census_mpi_mpich> $<TARGET_FILE:example_sum>)
foreach(launcher mpiexec.hydra prterun orterun)
  shoal_test(${launcher} ${CMAKE_CURRENT_SOURCE_DIR}/testbed ${CMAKE_CURRENT_SOURCE_DIR}/ssh.sh ${launcher} ${programs})
endforeach()
shoal_test(slurm ${CMAKE_CURRENT_SOURCE_DIR}/testbed --slurm ${CMAKE_CURRENT_SOURCE_DIR}/slurm.sh ${programs})
shoal_test(allocations ${CMAKE_CURRENT_SOURCE_DIR}/testbed --slurm ${CMAKE_CURRENT_SOURCE_DIR}/allocations.sh ${programs})
