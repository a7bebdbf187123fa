# The installed tree, and those parts of it that the build tree has too without compiling anything: the headers, and
# the files by which other build systems find Shoal. None of them holds the prefix.

file(GLOB_RECURSE headers CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} include/*.h)
foreach(header ${headers})
  cmake_path(GET header PARENT_PATH folder)
  file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/${folder})
  file(CREATE_LINK ${PROJECT_SOURCE_DIR}/${header} ${PROJECT_BINARY_DIR}/${header} SYMBOLIC)
  install(FILES ${header} DESTINATION ${folder})
endforeach()

foreach(library shoal shoal_static mpi_abi mpi_abi_static)
  if(TARGET ${library})
    install(TARGETS ${library} DESTINATION lib)
  endif()
endforeach()
if(TARGET mpi_mpich)
  install(DIRECTORY ${PROJECT_BINARY_DIR}/lib/shoal DESTINATION lib)
endif()
install(DIRECTORY ${SHOAL_BIN} DESTINATION . USE_SOURCE_PERMISSIONS)
