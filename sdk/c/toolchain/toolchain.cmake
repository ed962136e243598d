# Has CMake build for Picodesk, and keeps it from finding this machine's own libraries.

set(CMAKE_SYSTEM_NAME Generic)
set(CMAKE_SYSTEM_PROCESSOR wasm32)
set(UNIX 1)

find_program(PICODESK picodesk REQUIRED)
set(CMAKE_C_COMPILER "${PICODESK}" cc)
set(CMAKE_CXX_COMPILER "${PICODESK}" c++)

set(CMAKE_IGNORE_PREFIX_PATH / /usr /usr/local)
set(CMAKE_SYSTEM_LIBRARY_PATH "${CMAKE_CURRENT_LIST_DIR}/lib/wasm32-wasip1-threads")
set(ENV{PKG_CONFIG_LIBDIR} "${CMAKE_CURRENT_LIST_DIR}/lib/pkgconfig")
