perfd_test(runtime_test unit daemon_runtime)
add_dependencies(runtime_test perfd-object)
