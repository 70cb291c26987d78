perfd_test(service_test unit daemon_server cli_monitor)
