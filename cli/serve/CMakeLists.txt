pkg_check_modules(microhttpd REQUIRED IMPORTED_TARGET libmicrohttpd)
perfd_library(cli_serve cli_web PkgConfig::microhttpd)
