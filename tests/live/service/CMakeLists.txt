perfd_test(service_live_test live cli_client)
add_dependencies(service_live_test man_pages)

perfd_python_test(Page.OfHistory browsing_test.py live)
perfd_python_test(Service.Tarball tarball_test.py live)
add_dependencies(live_tests man_pages)
