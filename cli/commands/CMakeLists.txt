perfd_library(cli_commands cli_client cli_formats cli_monitor cli_views)

add_executable(perfd-ctl main.cc)
target_link_libraries(perfd-ctl PRIVATE cli_commands)
install(TARGETS perfd-ctl)
