perfd_library(cli_analysis cli_query)
