# Compiles the kernels with whichever compilers work, and embeds them with the OpenCL sources.
# Sets SEXTANT_EMBEDDED_SOURCE, and SEXTANT_SPIRV if Level Zero has kernels.

set(cuda_source ${PROJECT_SOURCE_DIR}/src/runtimes/cuda/kernels/all.cu)
file(GLOB cuda_inputs ${PROJECT_SOURCE_DIR}/src/runtimes/cuda/kernels/* ${PROJECT_SOURCE_DIR}/src/runtimes/cuda/launch_shapes.hpp)
set(opencl_dir ${PROJECT_SOURCE_DIR}/src/runtimes/portable)
set(kernel_dir ${PROJECT_BINARY_DIR}/kernels)
file(MAKE_DIRECTORY ${kernel_dir})

# The assembler takes each file in whole, which is far quicker than compiling an array.
set(embedded_files "")
set(embedded_bytes "")
set(embedded_cases "")
macro(sextant_embed name file)
  list(LENGTH embedded_files number)
  list(APPEND embedded_files ${file})
  set(symbol sextant_embedded_${number})
  string(APPEND embedded_bytes "asm(R\"(.pushsection .rodata\n.balign 16\n${symbol}:\n.incbin \"${file}\"\n${symbol}_end:\n.byte 0\n.popsection)\");\n"
         "extern \"C\" [[gnu::visibility(\"hidden\")]] const char ${symbol}[], ${symbol}_end[];\n")
  string(APPEND embedded_cases "  if (name == \"${name}\") return {+${symbol}, +${symbol}_end};\n")
endmacro()

# Embeds the image if the compiler can build a small part of it. One that is there but cannot be used, such as an nvcc
# that refuses this g++, must not break the build.
macro(sextant_cuda_image name)
  set(command ${ARGN} -std=c++17 -O3 -I${PROJECT_SOURCE_DIR}/src)
  set(failed "")
  if(NOT "${command}" STREQUAL "${SEXTANT_${name}_WORKS}")
    file(WRITE ${kernel_dir}/trial.cu "#include \"runtimes/cuda/kernels/common.cuh\"\nSEXTANT_KERNEL void trial() {}\n")
    execute_process(COMMAND ${command} ${kernel_dir}/trial.cu -o ${kernel_dir}/trial.out RESULT_VARIABLE failed OUTPUT_QUIET ERROR_VARIABLE complaint)
  endif()
  if(failed)
    message(WARNING "${ARGV1} cannot compile the CUDA kernels, so it is not used:\n${complaint}")
  else()
    set(SEXTANT_${name}_WORKS "${command}" CACHE INTERNAL "")
    add_custom_command(OUTPUT ${kernel_dir}/${name} COMMAND ${command} ${cuda_source} -o ${kernel_dir}/${name} DEPENDS ${cuda_inputs} VERBATIM)
    sextant_embed(${name} ${kernel_dir}/${name})
  endif()
endmacro()

find_program(SEXTANT_NVCC nvcc HINTS ENV CUDA_HOME ENV CUDA_PATH PATHS /usr/local/cuda PATH_SUFFIXES bin)
if(SEXTANT_USE_NVCC AND SEXTANT_NVCC)
  execute_process(COMMAND ${SEXTANT_NVCC} --list-gpu-code OUTPUT_VARIABLE known_gpus ERROR_QUIET)
  set(targets -gencode=arch=compute_75,code=compute_75)
  foreach(gpu 80 100 120)
    if(known_gpus MATCHES "sm_${gpu}\n")
      list(APPEND targets -gencode=arch=compute_${gpu},code=sm_${gpu})
    endif()
  endforeach()
  if(known_gpus MATCHES "sm_90\n")
    list(APPEND targets -gencode=arch=compute_90a,code=sm_90a)
  endif()
  sextant_cuda_image(cuda.fatbin ${SEXTANT_NVCC} -fatbin ${targets})
endif()

# PTX 6.0 for Maxwell, which every driver since CUDA 9 compiles for every GPU since.
find_program(SEXTANT_CLANG NAMES clang clang-20 clang-19 clang-18 clang-17 clang-16 clang-15 clang-14)
if(SEXTANT_CLANG)
  sextant_cuda_image(cuda.ptx ${SEXTANT_CLANG} -x cuda -S --cuda-device-only --cuda-gpu-arch=sm_50
                     -nocudainc -nocudalib --cuda-path=${kernel_dir} -Xclang -target-feature -Xclang +ptx60)
endif()

if(NOT embedded_files)
  message(WARNING "Without clang or nvcc, NVIDIA GPUs are described through CUDA but measured only through OpenCL.")
endif()

foreach(file arithmetic.cl memory.cl nbody.cl)
  sextant_embed(${file} ${opencl_dir}/${file})
endforeach()

# The translator reads only its own version's bitcode.
foreach(version RANGE 14 20)
  find_program(SEXTANT_SPIRV_CLANG_${version} clang-${version})
  find_program(SEXTANT_SPIRV_TRANSLATOR_${version} llvm-spirv-${version})
  if(SEXTANT_SPIRV_CLANG_${version} AND SEXTANT_SPIRV_TRANSLATOR_${version})
    set(SEXTANT_SPIRV ${version})
    break()
  endif()
endforeach()

set(SEXTANT_HAS_SPIRV "${SEXTANT_SPIRV}" CACHE INTERNAL "")
if(SEXTANT_SPIRV)
  # What LaunchShapes and the N-body plan ask for on an Intel GPU, letter for letter.
  set(programs "memory.cl -DGROUP=256 -DWIDTH=4 -DREAD_ACCESSES=8 -DWRITE_ACCESSES=1")
  foreach(kernel "FMA32 -DUNROLLED=128" "FMA64 -DUNROLLED=128" "FMA16 -DUNROLLED=128" "DOT8 -DUNROLLED=4" "DIV_SQRT -DUNROLLED=4" "RSQRT -DUNROLLED=4")
    list(APPEND programs "arithmetic.cl -D${kernel} -DGROUP=256 -DLANES= -DCHAINS=8")
  endforeach()
  foreach(size 8 16 32)
    list(APPEND programs "nbody.cl -cl-denorms-are-zero -DFP32 -DTARGETS=2 -DSUB_GROUP=${size}"
                         "nbody.cl -cl-denorms-are-zero -DFP64 -DTARGETS=1 -DSUB_GROUP=${size}")
  endforeach()
  # The driver optimises. The translator does not know every instruction that clang's optimiser makes.
  foreach(program ${programs})
    separate_arguments(options UNIX_COMMAND ${program})
    list(POP_FRONT options file)
    string(MAKE_C_IDENTIFIER ${program} stem)
    add_custom_command(
      OUTPUT ${kernel_dir}/${stem}.spv
      COMMAND ${SEXTANT_SPIRV_CLANG_${SEXTANT_SPIRV}} -c -target spir64 -cl-std=CL1.2 -O2 -Xclang -disable-llvm-passes -Wno-unused-command-line-argument -emit-llvm ${options} ${opencl_dir}/${file} -o ${kernel_dir}/${stem}.bc
      COMMAND ${SEXTANT_SPIRV_TRANSLATOR_${SEXTANT_SPIRV}} --spirv-max-version=1.2 ${kernel_dir}/${stem}.bc -o ${kernel_dir}/${stem}.spv
      DEPENDS ${opencl_dir}/${file}
      VERBATIM)
    sextant_embed(${program} ${kernel_dir}/${stem}.spv)
  endforeach()
else()
  message(WARNING "Without clang-N and llvm-spirv-N of one version, Level Zero views are described but not measured.")
endif()

set(SEXTANT_EMBEDDED_SOURCE ${kernel_dir}/embedded.cpp)
file(CONFIGURE OUTPUT ${SEXTANT_EMBEDDED_SOURCE} @ONLY CONTENT [[
#include "runtimes/embedded.hpp"

@embedded_bytes@
std::string_view sextant::embedded::find(std::string_view name) {
@embedded_cases@  return {};
}
]])
set(SEXTANT_EMBEDDED_FILES ${embedded_files})
add_custom_target(sextant_kernels DEPENDS ${embedded_files})
