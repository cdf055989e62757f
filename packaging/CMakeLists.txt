include(GNUInstallDirs)
include(libraries.cmake)
add_subdirectory(man)

# The same layout as in the source, so that the links between pages hold.
install(FILES ../CHANGELOG.md ../LICENSE ../README.md TYPE DOC)
install(FILES ../SECURITY.md TYPE DOC OPTIONAL)
install(FILES ../bench/README.md DESTINATION ${CMAKE_INSTALL_DOCDIR}/bench)
install(DIRECTORY ../docs ../examples TYPE DOC
        PATTERN CMakeLists.txt EXCLUDE PATTERN .eslintrc.json EXCLUDE PATTERN __pycache__ EXCLUDE)

if(RATION_CLI)
  install(TARGETS ration-cli)
  install(FILES completion.bash RENAME ration
          DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
  if(PROJECT_IS_TOP_LEVEL)
    add_subdirectory(debian)
  endif()
endif()
