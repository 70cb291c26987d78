pkg_check_modules(re2 REQUIRED IMPORTED_TARGET GLOBAL re2)
perfd_library(cli_filter cli_text PkgConfig::re2)
