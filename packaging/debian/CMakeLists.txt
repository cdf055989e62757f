# The .deb holds all that `cmake --install` gives, and the component "debian": the service, and the
# files that Debian expects of a package.
set(debian COMPONENT debian EXCLUDE_FROM_ALL)
install(FILES ration.service DESTINATION lib/systemd/system ${debian})
install(FILES policy.yaml DESTINATION /etc/ration ${debian})
install(FILES environment DESTINATION /etc/default RENAME ration
        PERMISSIONS OWNER_READ OWNER_WRITE ${debian})
install(FILES lintian-overrides DESTINATION share/lintian/overrides RENAME ration ${debian})

set(CPACK_PACKAGE_CONTACT "The Ration authors" CACHE STRING "The Maintainer field of the .deb")
# Debian's tools insist on an address. One under .invalid is plainly nobody's (RFC 2606).
set(CPACK_DEBIAN_PACKAGE_MAINTAINER "${CPACK_PACKAGE_CONTACT}")
if(NOT CPACK_PACKAGE_CONTACT MATCHES "@")
  string(APPEND CPACK_DEBIAN_PACKAGE_MAINTAINER " <no-address@ration.invalid>")
endif()

string(TIMESTAMP date "%a, %d %b %Y %H:%M:%S +0000" UTC)
configure_file(changelog.in changelog @ONLY)
execute_process(COMMAND gzip -9n INPUT_FILE ${CMAKE_CURRENT_BINARY_DIR}/changelog
                OUTPUT_FILE ${CMAKE_CURRENT_BINARY_DIR}/changelog.gz)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/changelog.gz DESTINATION share/doc/ration ${debian})

file(READ ${PROJECT_SOURCE_DIR}/LICENSE license)
configure_file(copyright.in copyright @ONLY)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/copyright DESTINATION share/doc/ration ${debian})

set(CPACK_GENERATOR DEB)
set(CPACK_SOURCE_GENERATOR "")
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_STRIP_FILES ON)
set(CPACK_INSTALL_CMAKE_PROJECTS ${PROJECT_BINARY_DIR} ration ALL /
                                 ${PROJECT_BINARY_DIR} ration debian /)
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS
    OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "rate limiter: server, command line and C libraries")
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION [[
Ration decides whether a request may go ahead now, later or never. Its server
answers over HTTP, the Redis protocol and Envoy's rate limit service, on one
node or on several that share a Redis.

This package has the program and its systemd service, and libration and
libration-engine with their headers.]])
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION net)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS_POLICY ">=")
set(CPACK_DEBIAN_PACKAGE_DEPENDS "adduser, tzdata")
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS ca-certificates)
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "bash-completion, redis-server")
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA conffiles postinst postrm prerm triggers)
list(TRANSFORM CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/)
include(CPack)
