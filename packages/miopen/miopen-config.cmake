# Answers find_package(miopen) with Kiln. Defines the target MIOpen.

get_filename_component(_kiln_miopen "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)

if(NOT TARGET MIOpen)
  add_library(MIOpen SHARED IMPORTED)
  set_target_properties(MIOpen PROPERTIES
    IMPORTED_LOCATION "${_kiln_miopen}/libMIOpen.so.1"
    IMPORTED_SONAME libMIOpen.so.1
    INTERFACE_INCLUDE_DIRECTORIES "${_kiln_miopen}/include")
endif()
set(miopen_INCLUDE_DIRS "${_kiln_miopen}/include")
set(miopen_LIBRARIES MIOpen)
