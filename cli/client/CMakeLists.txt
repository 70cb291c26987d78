perfd_library(cli_client perfd_proto)
