# The bindings are compiled once for each binary interface. They differ only in which mpi.h comes first on the path.
file(GLOB sources CONFIGURE_DEPENDS *.c)

add_library(mpi_abi_objects OBJECT ${sources})
target_link_libraries(mpi_abi_objects PRIVATE shoal_core)

add_library(mpi_abi SHARED $<TARGET_OBJECTS:mpi_abi_objects>)
target_link_libraries(mpi_abi PRIVATE shoal_core)
target_include_directories(mpi_abi PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
set_target_properties(mpi_abi PROPERTIES SOVERSION 1)

# It holds the core too, so that it links alone.
add_library(mpi_abi_static STATIC $<TARGET_OBJECTS:mpi_abi_objects> $<TARGET_PROPERTY:shoal_core,SOURCES>)
target_include_directories(mpi_abi_static PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
set_target_properties(mpi_abi_static PROPERTIES OUTPUT_NAME mpi_abi)

add_library(mpi_mpich SHARED ${sources} mpich/extras.c mpich/companions.c)
target_include_directories(mpi_mpich BEFORE PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/mpich>
                                                   $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_link_libraries(mpi_mpich PRIVATE shoal_core)
set_target_properties(mpi_mpich PROPERTIES OUTPUT_NAME mpi)

add_library(mpi_mpich_alias SHARED mpich/alias.c)
target_link_libraries(mpi_mpich_alias PRIVATE -Wl,--no-as-needed mpi_mpich)
set_target_properties(mpi_mpich_alias PROPERTIES OUTPUT_NAME mpich BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH $ORIGIN)

set_target_properties(mpi_mpich mpi_mpich_alias PROPERTIES SOVERSION 12
                      LIBRARY_OUTPUT_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/shoal/mpich)
