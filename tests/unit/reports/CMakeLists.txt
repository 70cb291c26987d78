perfd_test(reports_test unit cli_formats cli_views)
add_dependencies(reports_test perfd-ctl)

perfd_python_test(Formats.OtherTools other_tools_test.py unit)
