perfd_library(cli_text perfd_proto)
