perfd_test(fleet_test unit cli_fleet)
add_subdirectory(servers)
