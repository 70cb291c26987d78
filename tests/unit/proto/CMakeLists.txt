perfd_test(stream_test unit cli_profile absl::strings)
add_dependencies(stream_test perfd-ctl)
