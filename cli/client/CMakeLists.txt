perfd_library(cli_client cli_text)
