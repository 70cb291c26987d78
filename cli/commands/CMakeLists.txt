perfd_library(cli_commands perfd_proto)

add_executable(perfd-ctl main.cc)
target_link_libraries(perfd-ctl PRIVATE cli_commands)
install(TARGETS perfd-ctl)
