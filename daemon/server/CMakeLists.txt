pkg_check_modules(systemd REQUIRED IMPORTED_TARGET libsystemd)
perfd_library(daemon_server daemon_history daemon_object daemon_session spdlog::spdlog
  PkgConfig::systemd)

add_executable(perfd main.cc)
target_link_libraries(perfd PRIVATE daemon_server)
install(TARGETS perfd)
