perfd_test(reports_test unit cli_formats cli_views)
add_dependencies(reports_test perfd-ctl)
