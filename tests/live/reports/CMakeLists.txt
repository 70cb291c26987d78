perfd_test(reports_live_test live)
add_dependencies(reports_live_test perfd perfd-ctl perfd-object workload_store)
perfd_python_test(Reports.Answers answers_test.py live)
