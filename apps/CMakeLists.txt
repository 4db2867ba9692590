add_library(sextant_flags OBJECT sextant/flags.cpp)
target_link_libraries(sextant_flags PUBLIC sextant_core PRIVATE CLI11::CLI11)

add_executable(sextant_command
  sextant/accept.cpp
  sextant/bench.cpp
  sextant/console.cpp
  sextant/doctor.cpp
  sextant/figures.cpp
  sextant/fleet.cpp
  sextant/interruption.cpp
  sextant/list.cpp
  sextant/load_machine.cpp
  sextant/main.cpp
  sextant/manual.cpp
  sextant/nbody.cpp
  sextant/options.cpp
  sextant/pick.cpp
  sextant/program.cpp
  sextant/replay.cpp
  sextant/report.cpp
  sextant/run.cpp
  sextant/show.cpp
  sextant/topo.cpp)
target_link_libraries(sextant_command PRIVATE sextant_flags sextant_core Threads::Threads)
set_target_properties(sextant_command PROPERTIES OUTPUT_NAME sextant)
target_precompile_headers(sextant_command PRIVATE ${SEXTANT_PRECOMPILED_HEADERS})

add_library(sextant_worker_objects OBJECT worker/main.cpp worker/measure_task.cpp worker/nbody_task.cpp worker/tasks.cpp)
target_link_libraries(sextant_worker_objects PUBLIC sextant_backends)
add_executable(sextant_worker)
target_link_libraries(sextant_worker PRIVATE sextant_worker_objects)
set_target_properties(sextant_worker PROPERTIES OUTPUT_NAME sextant-worker)

add_executable(sextant_load load/main.c)
target_link_libraries(sextant_load PRIVATE ${CMAKE_DL_LIBS})
set_target_properties(sextant_load PROPERTIES OUTPUT_NAME sextant-load)
add_dependencies(sextant_worker sextant_load)

if(SEXTANT_USE_MPI AND MPI_C_FOUND)
  add_executable(sextant_mpi mpi/main.cpp)
  target_link_libraries(sextant_mpi PRIVATE sextant_flags sextant_core MPI::MPI_C)
  target_include_directories(sextant_mpi PRIVATE sextant)
  target_compile_definitions(sextant_mpi PRIVATE OMPI_SKIP_MPICXX MPICH_SKIP_MPICXX)
  set_target_properties(sextant_mpi PROPERTIES OUTPUT_NAME sextant-mpi)
  add_dependencies(sextant_mpi sextant_worker)
  install(TARGETS sextant_mpi COMPONENT mpi)
endif()

# Neither the command nor a program that links the library can do anything without the worker.
add_dependencies(sextant_command sextant_worker)
add_dependencies(sextant sextant_worker)
add_dependencies(sextant_c sextant_worker)
add_dependencies(sextant_command sextant_replay_level_zero sextant_replay_opencl)
