# Runs at install time, when the prefix is known. The unit reads /etc/perfd under either of the
# system's prefixes. A configuration that is there already is the administrator's, and stays.
set(config_dir ${CMAKE_INSTALL_PREFIX}/etc/perfd)
if(CMAKE_INSTALL_PREFIX MATCHES "^/usr(/local)?$")
  set(config_dir /etc/perfd)
endif()
file(GLOB configs ${CMAKE_CURRENT_LIST_DIR}/*.toml)
foreach(config ${configs})
  cmake_path(GET config FILENAME name)
  if(NOT EXISTS $ENV{DESTDIR}${config_dir}/${name})
    file(INSTALL ${config} DESTINATION ${config_dir})
  endif()
endforeach()
