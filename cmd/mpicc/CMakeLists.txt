# A program must be built with the sanitizers of the libraries that it links, by the compiler whose runtime they use.
set(default_cc cc)
if(SHOAL_SANITIZE)
  set(default_cc ${CMAKE_C_COMPILER})
  set(sanitize -fsanitize=${SHOAL_SANITIZE})
endif()

configure_file(mpicc.in ${SHOAL_BIN}/mpicc @ONLY)
foreach(name mpicxx mpic++)
  file(CREATE_LINK mpicc ${SHOAL_BIN}/${name} SYMBOLIC)
endforeach()
