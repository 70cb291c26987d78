add_dependencies(live_tests perfd perfd-ctl perfd-object workload_operations workload_faults)
perfd_python_test(Spans.Operations operations_test.py live)
perfd_python_test(Spans.Diagnosis diagnosis_test.py live)
