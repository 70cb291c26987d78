perfd_test(jobs_test unit cli_jobs)
add_dependencies(jobs_test perfd-ctl workload_job)
