# What `cmake --install` and CPack install.
include(CMakePackageConfigHelpers)
set(package_directory ${CMAKE_INSTALL_LIBDIR}/cmake/flashcnn)

install(DIRECTORY include/flashcnn TYPE INCLUDE)
install(FILES LICENSE TYPE DOC)
install(DIRECTORY docs/ TYPE DOC)

# Two sets, so that a project that wants flashcnn::compute alone needs no file library.
set_property(TARGET flashcnn_compute PROPERTY EXPORT_NAME compute)
set_property(TARGET flashcnn_library PROPERTY EXPORT_NAME flashcnn)
install(TARGETS flashcnn_compute EXPORT compute INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(TARGETS flashcnn_library flashcnn_io flashcnn_file_libraries EXPORT files)
foreach(set IN ITEMS compute files)
  install(EXPORT ${set} NAMESPACE flashcnn:: FILE ${set}-targets.cmake DESTINATION ${package_directory})
endforeach()

set(generated ${PROJECT_BINARY_DIR}/package)
configure_file(cmake/flashcnn-config.cmake.in ${generated}/flashcnn-config.cmake @ONLY)
# Before 1.0, a minor release may change the API.
write_basic_package_version_file(${generated}/flashcnn-config-version.cmake
  COMPATIBILITY SameMinorVersion)
install(DIRECTORY ${generated}/ DESTINATION ${package_directory})

function(flashcnn_install_binary target destination)
  # CUDA's and MPI's libraries are often outside the loader's path.
  set_property(TARGET ${target} PROPERTY INSTALL_RPATH_USE_LINK_PATH ON)
  # A distribution's libstdc++ may be older than GCC 16's. The static copy is hidden, so that shared
  # libraries keep using the distribution's. AddressSanitizer must intercept a shared one.
  target_link_options(${target} PRIVATE
    "$<$<NOT:$<CONFIG:Sanitize>>:-static-libstdc++;LINKER:--exclude-libs=libstdc++.a>")
  install(TARGETS ${target} DESTINATION ${destination})
endfunction()
if(TARGET flashcnn)
  flashcnn_install_binary(flashcnn ${CMAKE_INSTALL_BINDIR})
endif()
if(TARGET flashcnn_mpi)
  flashcnn_install_binary(flashcnn_mpi ${CMAKE_INSTALL_LIBDIR}/flashcnn)
endif()

if(NOT PROJECT_IS_TOP_LEVEL)
  return()
endif()
set(CPACK_GENERATOR TGZ)
set(CPACK_PACKAGE_FILE_NAME
  flashcnn-${PROJECT_VERSION}-${CMAKE_SYSTEM_NAME}-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_PACKAGE_VENDOR "The flashcnn authors")
set(CPACK_PACKAGE_CONTACT ${CPACK_PACKAGE_VENDOR})
set(CPACK_PACKAGE_DESCRIPTION "The flashcnn command, and the C++ library with its CMake package.")
set(CPACK_STRIP_FILES ON)
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_SOURCE_GENERATOR "")
find_program(FLASHCNN_DPKG_SHLIBDEPS dpkg-shlibdeps)
if(FLASHCNN_DPKG_SHLIBDEPS)
  list(APPEND CPACK_GENERATOR DEB)
  set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
  set(CPACK_DEBIAN_PACKAGE_SECTION science)
  set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
  # dpkg-shlibdeps omits these if it finds the copies of a GCC that is not a Debian package.
  set(CPACK_DEBIAN_PACKAGE_DEPENDS "libgcc-s1, libgomp1")
  # libcurl is loaded for a download; the rest are for linking a program with the library.
  set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "ca-certificates, libcurl4 | libcurl3-gnutls, \
libexif-dev, libfmt-dev, libhwy-dev, libjpeg-dev, libpng-dev, libssl-dev, libstb-dev, \
libutf8proc-dev, libxxhash-dev, libzip-dev, pkg-config, zlib1g-dev")
endif()
include(CPack)
