perfd_library(cli_views cli_analysis)
