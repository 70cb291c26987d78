perfd_library(cli_commands cli_client cli_fleet cli_fleet_views cli_formats cli_jobs cli_monitor
  cli_serve cli_ship cli_symbolize cli_views cli_web)

add_executable(perfd-ctl main.cc)
target_link_libraries(perfd-ctl PRIVATE cli_commands)
add_dependencies(perfd-ctl perfd-object)
install(TARGETS perfd-ctl)
