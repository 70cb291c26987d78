# libcurl is loaded on first use (curl.h), so only its headers are needed here.
find_package(CURL REQUIRED)
pkg_check_modules(xxhash REQUIRED IMPORTED_TARGET libxxhash)
perfd_library(cli_fleet cli_client cli_formats cli_profile PkgConfig::xxhash ${CMAKE_DL_LIBS})
target_include_directories(cli_fleet SYSTEM PRIVATE ${CURL_INCLUDE_DIRS})
