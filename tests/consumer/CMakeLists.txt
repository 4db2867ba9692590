# A project that uses sextant: an installed one, or the one at SEXTANT_URL. Its programs and its CMake lines are the
# manual's, which tests/command/manual.py writes into EXAMPLES.
cmake_minimum_required(VERSION 3.25)
project(consumer C CXX)

add_executable(app ${EXAMPLES}/library.cpp)
if(SEXTANT_URL)
  include(${EXAMPLES}/fetch.cmake)
else()
  include(${EXAMPLES}/find.cmake)
endif()

add_executable(orrery_user orrery_user.cpp)
target_link_libraries(orrery_user PRIVATE sextant::orrery)

add_executable(choosing ${EXAMPLES}/choosing.cpp)
target_link_libraries(choosing PRIVATE sextant::sextant)

add_executable(nbody ${EXAMPLES}/nbody.cpp)
target_link_libraries(nbody PRIVATE sextant::compute)

add_executable(c_user ${EXAMPLES}/c-and-python.c)
target_link_libraries(c_user PRIVATE sextant::c)
