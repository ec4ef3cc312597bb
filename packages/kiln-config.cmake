# Defines kiln::kiln, and kiln::kiln_hip if libamdhip64 can be found.

get_filename_component(_kiln_root "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)

function(_kiln_import name)
  if(NOT TARGET kiln::${name})
    add_library(kiln::${name} STATIC IMPORTED)
    set_target_properties(kiln::${name} PROPERTIES
      IMPORTED_LOCATION "${_kiln_root}/lib/lib${name}.a"
      INTERFACE_INCLUDE_DIRECTORIES "${_kiln_root}/include")
    set_property(TARGET kiln::${name} PROPERTY
      INTERFACE_LINK_LIBRARIES ${ARGN} stdc++ m -pthread)
  endif()
endfunction()

_kiln_import(kiln)
find_library(KILN_HIP_RUNTIME amdhip64 PATHS ENV ROCM_PATH /opt/rocm PATH_SUFFIXES lib)
if(KILN_HIP_RUNTIME)
  _kiln_import(kiln_hip "${KILN_HIP_RUNTIME}")
endif()
