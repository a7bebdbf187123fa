# The Debian package. The tree goes whole into /opt/shoal, where CMake looks by itself. Outside it the package owns only
# names that have "shoal" in them, so it installs beside any other MPI.

set(home /opt/shoal)
set(outside ${PROJECT_BINARY_DIR}/package/usr)
file(MAKE_DIRECTORY ${outside}/bin)
file(CREATE_LINK ../..${home}/bin/shoal ${outside}/bin/shoal SYMBOLIC)
foreach(name mpicc mpicxx mpic++ mpiCC mpiexec mpirun)
  file(CREATE_LINK ../..${home}/bin/${name} ${outside}/bin/${name}.shoal SYMBOLIC)
endforeach()
shoal_write_pkg_config(${outside}/lib/pkgconfig ${home})

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_NAME shoal)
set(CPACK_PACKAGE_CONTACT "The Shoal project")
set(CPACK_PACKAGING_INSTALL_PREFIX /)
set(CPACK_INSTALL_CMAKE_PROJECTS ${PROJECT_BINARY_DIR} Shoal ALL ${home})
set(CPACK_INSTALLED_DIRECTORIES ${outside} /usr)
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ
                                                WORLD_EXECUTE)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION "An MPI library and a small native API, with a launcher and compiler wrappers.")
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "binutils, gcc | c-compiler, g++ | c++-compiler, libc6-dev")
set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA ${PROJECT_SOURCE_DIR}/cmake/templates/postinst
                                       ${PROJECT_SOURCE_DIR}/cmake/templates/prerm)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
include(CPack)
