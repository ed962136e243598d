# The targets and variables of SDL's own package for CMake. Every library here is static.

get_filename_component(SDL2_PREFIX "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)
set(SDL2_INCLUDE_DIR "${SDL2_PREFIX}/include/SDL2")
set(SDL2_INCLUDE_DIRS "${SDL2_PREFIX}/include" "${SDL2_INCLUDE_DIR}")
set(SDL2_LIBRARIES SDL2::SDL2)

foreach(name SDL2 SDL2-static SDL2main)
    if(NOT TARGET SDL2::${name})
        add_library(SDL2::${name} STATIC IMPORTED)
        set_target_properties(SDL2::${name} PROPERTIES
            IMPORTED_LOCATION "${SDL2_PREFIX}/lib/libSDL2.a"
            INTERFACE_INCLUDE_DIRECTORIES "${SDL2_INCLUDE_DIRS}")
    endif()
endforeach()
