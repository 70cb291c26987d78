perfd_test(fleet_test unit cli_ship)
add_subdirectory(servers)
