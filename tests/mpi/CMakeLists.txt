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
mpi_test(messages 1 3)
mpi_test(requests 1)
mpi_test(collectives 1 4)
mpi_test(packed 2 7)
mpi_test(random_collectives 1 2 7 4)
mpi_test(reproducible 6)
mpi_test(communicators 5)
mpi_test(topologies 6)
mpi_test(environment 2)
mpi_test(threads 2)
shoal_test_program(anytime mpi_abi)
shoal_test(anytime.funneled mpi_anytime)
shoal_test(anytime.multiple mpi_anytime multiple)
set_property(TEST mpi.threads.shm.2 mpi.anytime.funneled mpi.anytime.multiple APPEND PROPERTY LABELS threads)
add_dependencies(threaded_tests mpi_threads mpi_anytime shoal_command)

# It takes 4 GiB and some seconds, so it runs once, and not under the sanitizers.
shoal_test_program(large mpi_abi)
if(NOT SHOAL_SANITIZE)
  shoal_test(large ${SHOAL_BIN}/mpiexec -n 2 $<TARGET_FILE:mpi_large>)
  set_tests_properties(mpi.large PROPERTIES ENVIRONMENT CMOCKA_TEST_ABORT=1)
  shoal_test(mpich ${CMAKE_CURRENT_SOURCE_DIR}/mpich.sh $<TARGET_FILE_DIR:mpi_abi>)
  shoal_test(constants ${CMAKE_CURRENT_SOURCE_DIR}/constants.sh ${PROJECT_BINARY_DIR})
endif()

shoal_test_program(many mpi_abi)
shoal_test(many mpi_many)
shoal_test_program(many_communicators mpi_abi)
foreach(transport shm tcp)
  shoal_test(many_communicators.${transport} env SHOAL_TRANSPORT=${transport}
             ${CMAKE_CURRENT_SOURCE_DIR}/many_communicators.sh $<TARGET_FILE:mpi_many_communicators>)
endforeach()

shoal_test_program(lives mpi_abi)
shoal_test(lives ${CMAKE_CURRENT_SOURCE_DIR}/lives.sh $<TARGET_FILE:mpi_lives>)

shoal_test_program(companions mpi_mpich)
if(NOT SHOAL_SANITIZE) # it preloads the library into programs that lack the sanitizers
  shoal_test(companions ${CMAKE_CURRENT_SOURCE_DIR}/companions.sh $<TARGET_FILE:mpi_companions>)
endif()

shoal_test_program(zeros mpi_abi ${CMAKE_DL_LIBS})
shoal_test(coverage ${CMAKE_CURRENT_SOURCE_DIR}/coverage.sh $<TARGET_FILE:mpi_abi> $<TARGET_FILE:mpi_mpich>
           $<TARGET_FILE:mpi_zeros>)

shoal_test(header ${CMAKE_CURRENT_SOURCE_DIR}/header.sh ${CMAKE_C_COMPILER} ${PROJECT_BINARY_DIR}/include)
foreach(library mpi_abi mpi_abi_static)
  add_executable(${library}_profiled profiled.c)
  target_link_libraries(${library}_profiled PRIVATE ${library})
  shoal_test(profiled.${library} ${SHOAL_BIN}/mpiexec -n 2 $<TARGET_FILE:${library}_profiled>)
  set_tests_properties(mpi.profiled.${library} PROPERTIES PASS_REGULAR_EXPRESSION
                       "^(1 barrier, 2 ranks, extent 12, Shoal\n)+$")
endforeach()
