# A user's project that takes whichever MPI there is.
cmake_minimum_required(VERSION 3.22)
project(Outside C CXX)

find_package(MPI 3.1 REQUIRED)
add_executable(mpi ../mpi.c)
target_link_libraries(mpi MPI::MPI_C)
add_executable(mpi_cpp ../mpi.cpp)
target_link_libraries(mpi_cpp MPI::MPI_CXX)

enable_testing()
add_test(NAME mpi COMMAND ${MPIEXEC_EXECUTABLE} ${MPIEXEC_NUMPROC_FLAG} 3 $<TARGET_FILE:mpi>)
