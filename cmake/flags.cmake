# How Ration's own code is compiled. None of this reaches a project that includes or links it.

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_EXTENSIONS ON)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)

add_compile_definitions(_GNU_SOURCE)
add_compile_options(-Wall -Wextra -Wshadow -Wformat=2 -Wstrict-prototypes -Wmissing-prototypes -Wvla
                    -fno-semantic-interposition $<$<BOOL:${RATION_WERROR}>:-Werror>)
# Joining a struct's fields into vector loads stalls on the narrow stores just before them.
add_compile_options(-fno-tree-slp-vectorize)
# Fair shares must round as their twin in Lua does.
add_compile_options(-ffp-contract=off)

if(RATION_SANITIZE)
  add_compile_options(-fsanitize=${RATION_SANITIZE} -fno-sanitize-recover=all
                      -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${RATION_SANITIZE})
elseif(RATION_HARDEN)
  include(CheckPIESupported)
  check_pie_supported()
  add_compile_options(-fstack-protector-strong -fstack-clash-protection)
  add_link_options(LINKER:-z,relro,-z,now)
  # Fortified calls need the optimiser. A level that the builder's flags choose stands.
  if(NOT CMAKE_C_FLAGS MATCHES _FORTIFY_SOURCE)
    add_compile_options(
      "$<$<CONFIG:Release,RelWithDebInfo,MinSizeRel>:-U_FORTIFY_SOURCE;-D_FORTIFY_SOURCE=2>")
  endif()
endif()
