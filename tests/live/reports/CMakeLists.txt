perfd_test(reports_live_test live)
add_dependencies(reports_live_test perfd perfd-ctl perfd-object workload_store)
