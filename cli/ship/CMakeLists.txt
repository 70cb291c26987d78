perfd_library(cli_ship cli_client cli_fleet cli_formats)
