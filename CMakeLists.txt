cmake_minimum_required(VERSION 3.18)
project(gr-advdefense VERSION 0.1.0 LANGUAGES CXX C)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(ADVDEFENSE_MODULE_DIR "${PROJECT_BINARY_DIR}/modules"
    CACHE PATH "Where the compiled Python modules are built")

include(cmake/GnuradioPython.cmake)

file(GLOB sources CONFIGURE_DEPENDS lib/*.cc)
add_library(gnuradio-advdefense STATIC ${sources})
target_include_directories(gnuradio-advdefense PUBLIC include)
target_link_libraries(gnuradio-advdefense PUBLIC gnuradio::gnuradio-runtime)
target_compile_options(gnuradio-advdefense PRIVATE -Wall -Wextra -fno-math-errno
  $<$<CXX_COMPILER_ID:GNU>:-fcx-limited-range>)

include(cmake/Install.cmake)

# bindings/NAME.cc becomes the module gnuradio.advdefense.bindings.NAME.
file(GLOB bindings CONFIGURE_DEPENDS python/advdefense/bindings/*.cc)
foreach(binding IN LISTS bindings)
  get_filename_component(name "${binding}" NAME_WE)
  pybind11_add_module(${name} NO_EXTRAS "${binding}")
  target_link_libraries(${name} PRIVATE gnuradio-advdefense)
  target_compile_definitions(${name} PRIVATE ${GNURADIO_PYBIND11_DEFINITIONS})
  set_target_properties(${name} PROPERTIES
    LIBRARY_OUTPUT_DIRECTORY "${ADVDEFENSE_MODULE_DIR}" INSTALL_RPATH_USE_LINK_PATH ON)
  install(TARGETS ${name} DESTINATION "${GR_PYTHON_DIR}/gnuradio/advdefense/bindings")
endforeach()
