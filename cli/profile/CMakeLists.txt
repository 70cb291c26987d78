perfd_library(cli_profile cli_filter)
