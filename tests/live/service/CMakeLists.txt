perfd_test(service_live_test live cli_client)
add_dependencies(service_live_test perfd perfd-ctl)
