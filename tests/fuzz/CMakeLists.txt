# One program holds every target. In a build for libFuzzer (`make fuzz`) it fuzzes; in any other it runs the samples.
set(root ${PROJECT_SOURCE_DIR})
shoal_test_program(driver shoal_sim shoal_kmeans_parts shoal_launcher_parts
                   SOURCES data_files.c frames.c handshake.c replays.c stand_ins.c start_up.c
                           ${root}/src/imru/checkpoint.c)
foreach(name sh_now_ns sh_pause_ns sh_kill_self sh_control_start sh_tcp_listen sh_socket_connect sh_sources_of
             sh_path_named_in)
  target_link_options(fuzz_driver PRIVATE LINKER:--wrap=${name})
endforeach()

if(SHOAL_SANITIZE MATCHES fuzzer)
  target_compile_definitions(fuzz_driver PRIVATE SH_WITH_LIBFUZZER)
  target_link_options(fuzz_driver PRIVATE -fsanitize=fuzzer)
  return()
endif()
file(GLOB targets RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/samples CONFIGURE_DEPENDS samples/*)
foreach(target ${targets})
  file(GLOB samples CONFIGURE_DEPENDS samples/${target}/*)
  shoal_test(${target} fuzz_driver --${target} ${samples})
endforeach()
