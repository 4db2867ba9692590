# Compiles the CUDA kernels with whichever of nvcc and clang works, and embeds them with the OpenCL source.
# Sets SEXTANT_EMBEDDED_SOURCE.

set(cuda_source ${PROJECT_SOURCE_DIR}/src/runtimes/cuda/kernels.cu)
set(cuda_inputs ${cuda_source} ${PROJECT_SOURCE_DIR}/src/runtimes/cuda/launch_shapes.hpp)
set(kernel_dir ${PROJECT_BINARY_DIR}/kernels)
file(MAKE_DIRECTORY ${kernel_dir})

# Adds a rule for the image, and sets `variable` to its path, if the command works. A compiler that is there but
# cannot be used, such as an nvcc that refuses this g++, must not break the build.
function(sextant_cuda_image variable image)
  set(command ${ARGN} -std=c++17 -O3 -I${PROJECT_SOURCE_DIR}/src ${cuda_source} -o ${image})
  if(NOT "${command}" STREQUAL "${SEXTANT_${variable}_WORKS}")
    execute_process(COMMAND ${command} RESULT_VARIABLE failed OUTPUT_QUIET ERROR_VARIABLE complaint)
    if(failed)
      message(WARNING "${ARGV2} cannot compile the CUDA kernels, so it is not used:\n${complaint}")
      return()
    endif()
    set(SEXTANT_${variable}_WORKS "${command}" CACHE INTERNAL "")
  endif()
  add_custom_command(OUTPUT ${image} COMMAND ${command} DEPENDS ${cuda_inputs} VERBATIM)
  set(${variable} ${image} PARENT_SCOPE)
endfunction()

find_program(SEXTANT_NVCC nvcc HINTS ENV CUDA_HOME ENV CUDA_PATH PATHS /usr/local/cuda PATH_SUFFIXES bin)
if(SEXTANT_USE_NVCC AND SEXTANT_NVCC)
  execute_process(COMMAND ${SEXTANT_NVCC} --list-gpu-code OUTPUT_VARIABLE known_gpus ERROR_QUIET)
  set(targets -gencode=arch=compute_75,code=compute_75)
  foreach(gpu 75 80 90 100 120)
    if(known_gpus MATCHES "sm_${gpu}\n")
      list(APPEND targets -gencode=arch=compute_${gpu},code=sm_${gpu})
    endif()
  endforeach()
  sextant_cuda_image(cuda_fatbin ${kernel_dir}/kernels.fatbin ${SEXTANT_NVCC} -fatbin ${targets})
endif()

# PTX 6.0 for Maxwell, which every driver since CUDA 9 compiles for every GPU since.
find_program(SEXTANT_CLANG NAMES clang clang-20 clang-19 clang-18 clang-17 clang-16 clang-15 clang-14)
if(SEXTANT_CLANG)
  sextant_cuda_image(cuda_ptx ${kernel_dir}/kernels.ptx ${SEXTANT_CLANG} -x cuda -S --cuda-device-only --cuda-gpu-arch=sm_50
                     -nocudainc -nocudalib --cuda-path=${kernel_dir} -Xclang -target-feature -Xclang +ptx60)
endif()

if(NOT cuda_fatbin AND NOT cuda_ptx)
  message(WARNING "Without clang or nvcc, NVIDIA GPUs are described through CUDA but measured only through OpenCL.")
endif()

set(opencl_source ${PROJECT_SOURCE_DIR}/src/runtimes/opencl/kernels.cl)
set(SEXTANT_EMBEDDED_SOURCE ${kernel_dir}/embedded.cpp)
add_custom_command(
  OUTPUT ${SEXTANT_EMBEDDED_SOURCE}
  COMMAND ${CMAKE_COMMAND} -Doutput=${SEXTANT_EMBEDDED_SOURCE} -Dcuda_fatbin=${cuda_fatbin} -Dcuda_ptx=${cuda_ptx}
          -Dopencl_source=${opencl_source} -P ${PROJECT_SOURCE_DIR}/cmake/Embed.cmake
  DEPENDS ${cuda_fatbin} ${cuda_ptx} ${opencl_source} ${PROJECT_SOURCE_DIR}/cmake/Embed.cmake
  VERBATIM)
add_custom_target(sextant_kernels DEPENDS ${SEXTANT_EMBEDDED_SOURCE})
