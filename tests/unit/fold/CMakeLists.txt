perfd_test(fold_test unit cli_analysis)
