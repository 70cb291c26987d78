pkg_check_modules(xxhash REQUIRED IMPORTED_TARGET libxxhash)
perfd_library(cli_fleet cli_filter cli_http PkgConfig::xxhash)
