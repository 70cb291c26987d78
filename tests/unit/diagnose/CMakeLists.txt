perfd_test(diagnose_test unit cli_views)
