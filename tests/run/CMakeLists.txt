foreach(name line output terminal endings leftovers binding limits hosts)
  shoal_test(${name} ${CMAKE_CURRENT_SOURCE_DIR}/${name}.sh $<TARGET_FILE:boot_member>)
endforeach()

# A sanitized library cannot be preloaded into a plain program.
if(NOT SHOAL_SANITIZE)
  shoal_test(abi ${CMAKE_CURRENT_SOURCE_DIR}/abi.sh $<TARGET_FILE:boot_member>)
endif()

set(launcher ${PROJECT_SOURCE_DIR}/cmd/shoal)
shoal_unit_test(placement shoal_core SOURCES ${launcher}/placement.c ${launcher}/program.c)
target_include_directories(run_placement PRIVATE ${launcher})
target_compile_definitions(run_placement PRIVATE BUILD_FOLDER="${PROJECT_BINARY_DIR}")
add_dependencies(run_placement shoal-cores)
