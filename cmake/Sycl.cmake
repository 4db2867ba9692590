# Where there is an icpx: the SYCL kernel as a plugin, and a worker that starts with the libraries that it needs.

find_program(SEXTANT_ICPX icpx)
if(NOT SEXTANT_USE_SYCL OR NOT SEXTANT_ICPX)
  return()
endif()

cmake_path(GET SEXTANT_ICPX PARENT_PATH icpx_dir)
cmake_path(SET sycl_lib_dir NORMALIZE ${icpx_dir}/../lib)
set(plugin ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/libsextant-sycl.so)
set(plugin_dir ${PROJECT_SOURCE_DIR}/src/runtimes/sycl)
# icpx reorders floating-point sums unless told not to.
add_custom_command(
  OUTPUT ${plugin}
  COMMAND ${SEXTANT_ICPX} -fsycl -fsycl-device-code-split=per_kernel -std=c++20 -O2 -fp-model=precise -fPIC -shared -fvisibility=hidden
          -Wall -Wextra $<$<BOOL:${SEXTANT_WERROR}>:-Werror> -I${PROJECT_SOURCE_DIR}/src -Wl,-rpath,${sycl_lib_dir} ${plugin_dir}/plugin.cpp -o ${plugin}
  DEPENDS ${plugin_dir}/plugin.cpp ${plugin_dir}/plugin.hpp
  COMMAND_EXPAND_LISTS VERBATIM)
add_custom_target(sextant_sycl_plugin DEPENDS ${plugin})

# SYCL's libraries need a newer libstdc++ than the system's may be, and find no device if that is loaded first.
add_executable(sextant_worker_sycl $<TARGET_OBJECTS:sextant_worker_objects>)
target_link_libraries(sextant_worker_sycl PRIVATE sextant_backends)
target_link_options(sextant_worker_sycl PRIVATE LINKER:--disable-new-dtags)
file(RELATIVE_PATH bindir_to_libdir ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
set_target_properties(sextant_worker_sycl PROPERTIES OUTPUT_NAME sextant-worker-sycl
  BUILD_RPATH "$ORIGIN/../lib;${sycl_lib_dir}" INSTALL_RPATH "$ORIGIN/${bindir_to_libdir};${sycl_lib_dir}")
add_dependencies(sextant_worker_sycl sextant_sycl_plugin)
add_dependencies(sextant_worker sextant_worker_sycl)

install(TARGETS sextant_worker_sycl COMPONENT sycl)
install(PROGRAMS ${plugin} TYPE LIB COMPONENT sycl)
