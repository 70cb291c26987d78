perfd_library(cli_query cli_source perfd_fold)
