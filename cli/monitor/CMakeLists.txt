perfd_library(cli_monitor cli_query)
