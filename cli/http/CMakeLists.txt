# libcurl is loaded on first use (curl.h), so only its headers are needed here.
find_package(CURL REQUIRED)
perfd_library(cli_http perfd_proto ${CMAKE_DL_LIBS})
target_include_directories(cli_http SYSTEM PRIVATE ${CURL_INCLUDE_DIRS})
