# mpi_test(NAME RANKS...): NAME.c as a job of each size in the standard ABI, and of the last size in MPICH's too.
function(mpi_test name)
  shoal_job_test(${name} mpi_abi RANKS ${ARGN})
  add_executable(mpi_${name}_mpich ${name}.c)
  target_include_directories(mpi_${name}_mpich PRIVATE ${PROJECT_SOURCE_DIR}/tests)
  target_link_libraries(mpi_${name}_mpich PRIVATE mpi_mpich PkgConfig::CMOCKA m)
  list(GET ARGN -1 ranks)
  shoal_test(${name}.mpich ${SHOAL_BIN}/mpiexec -n ${ranks} $<TARGET_FILE:mpi_${name}_mpich>)
  set_tests_properties(mpi.${name}.mpich PROPERTIES ENVIRONMENT CMOCKA_TEST_ABORT=1)
  # The tests spend their time in the library.
  target_compile_options(mpi_${name} PRIVATE -O0)
  target_compile_options(mpi_${name}_mpich PRIVATE -O0)
endfunction()

mpi_test(datatype 1)
mpi_test(datatype_pack 1 3)
mpi_test(op 2 5)
