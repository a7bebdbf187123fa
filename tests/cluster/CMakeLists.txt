# Each program is run under each launcher: the bare start-up, then whole jobs through every interface.
set(programs $<TARGET_FILE:boot_member>)
foreach(launcher mpiexec.hydra prterun orterun)
  shoal_test(${launcher} ${CMAKE_CURRENT_SOURCE_DIR}/testbed ${CMAKE_CURRENT_SOURCE_DIR}/ssh.sh ${launcher} ${programs})
endforeach()
shoal_test(slurm ${CMAKE_CURRENT_SOURCE_DIR}/testbed --slurm ${CMAKE_CURRENT_SOURCE_DIR}/slurm.sh ${programs})
