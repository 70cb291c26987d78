perfd_test(stream_test unit cli_analysis absl::strings)
add_dependencies(stream_test perfd-ctl)
