shoal_test_program(faulty shoal_benchmark)
shoal_test(faulty ${CMAKE_CURRENT_SOURCE_DIR}/faulty.sh $<TARGET_FILE:bench_faulty>)
shoal_test(command ${CMAKE_CURRENT_SOURCE_DIR}/command.sh)
shoal_test(plain ${CMAKE_CURRENT_SOURCE_DIR}/plain.sh)
