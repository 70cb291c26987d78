perfd_library(cli_jobs cli_client cli_formats cli_views absl::strings)
