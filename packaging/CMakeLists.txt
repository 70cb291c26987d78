file(GLOB man_sources CONFIGURE_DEPENDS man/*.roff)
add_custom_command(OUTPUT man/man8/perfd.8
  COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/make-man-pages ${CMAKE_RUNTIME_OUTPUT_DIRECTORY} man
    ${CMAKE_CROSSCOMPILING_EMULATOR}
  DEPENDS perfd perfd-ctl make-man-pages help-to-man.awk ${man_sources})
add_custom_target(man_pages ALL DEPENDS man/man8/perfd.8)
install(DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/man/ TYPE MAN)

file(CONFIGURE OUTPUT target.txt
  CONTENT "${PROJECT_VERSION}\n${CMAKE_SYSTEM_PROCESSOR}\n${CMAKE_SYSROOT}\n")
add_executable(perfd-launcher EXCLUDE_FROM_ALL launcher.c)
target_compile_options(perfd-launcher PRIVATE -Wall -Wextra ${PERFD_WERROR_FLAG})
target_link_options(perfd-launcher PRIVATE -static -s)
set_target_properties(perfd-launcher PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

file(GLOB units CONFIGURE_DEPENDS *.service)
install(FILES ${units} DESTINATION lib/systemd/system)
install(FILES sysusers.conf DESTINATION lib/sysusers.d RENAME perfd.conf)
install(DIRECTORY include/ TYPE INCLUDE)
install(SCRIPT install-config.cmake)
foreach(program perfd perfd-ctl)
  install(FILES completion.bash RENAME ${program}
    DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
endforeach()
install(DIRECTORY ${CMAKE_SOURCE_DIR}/docs/ TYPE DOC)
