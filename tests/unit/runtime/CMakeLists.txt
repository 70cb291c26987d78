perfd_test(runtime_test unit daemon_tasks)
add_dependencies(runtime_test perfd-object)
