file(GLOB man_sources CONFIGURE_DEPENDS man/*.roff)
add_custom_command(OUTPUT man/man8/perfd.8
  COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/make-man-pages ${CMAKE_RUNTIME_OUTPUT_DIRECTORY} man
  DEPENDS perfd perfd-ctl make-man-pages help-to-man.awk ${man_sources})
add_custom_target(man_pages ALL DEPENDS man/man8/perfd.8)
install(DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/man/ TYPE MAN)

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
