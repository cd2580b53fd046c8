# Finds pybind11, Eigen and CVODES. The first two are build requirements of the Python environment.

find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
find_package(Threads REQUIRED)

execute_process(
  COMMAND "${Python_EXECUTABLE}" -c "import sys; print(';'.join(p for p in sys.path if p), end='')"
  OUTPUT_VARIABLE python_path COMMAND_ERROR_IS_FATAL ANY)
find_package(pybind11 CONFIG REQUIRED HINTS ${python_path} PATH_SUFFIXES pybind11/share/cmake/pybind11)
find_package(Eigen3 CONFIG REQUIRED HINTS ${python_path} PATH_SUFFIXES cmeel.prefix/share/eigen3/cmake)

option(KINSENS_SYSTEM_SUNDIALS "Link an installed SUNDIALS 7 instead of the one in the sundials4py wheel" OFF)
set(KINSENS_SUNDIALS_WHEEL_DIR "${CMAKE_BINARY_DIR}/sundials" CACHE PATH "Where the sundials4py wheel is unpacked")

if(KINSENS_SYSTEM_SUNDIALS)
  find_package(SUNDIALS 7 CONFIG REQUIRED)
  set(cvodes_target SUNDIALS::cvodes)
else()
  # The wheel is tagged for Python 3.12, but the C libraries in it do not depend on Python.
  if(NOT EXISTS "${KINSENS_SUNDIALS_WHEEL_DIR}/include/cvodes")
    execute_process(
      COMMAND "${Python_EXECUTABLE}" -m pip install --quiet --no-deps --only-binary=:all: --python-version 3.12
              --ignore-requires-python --target "${KINSENS_SUNDIALS_WHEEL_DIR}" sundials4py==7.9.0
      RESULT_VARIABLE download_failed)
    if(download_failed)
      message(FATAL_ERROR "Could not fetch the sundials4py wheel, which holds CVODES. Install SUNDIALS 7 and "
                          "build with: pip install . -C cmake.define.KINSENS_SYSTEM_SUNDIALS=ON")
    endif()
  endif()
  find_package(SUNDIALS CONFIG REQUIRED NO_DEFAULT_PATH PATHS "${KINSENS_SUNDIALS_WHEEL_DIR}"
               PATH_SUFFIXES lib64/cmake/sundials lib/cmake/sundials)
  set(cvodes_target SUNDIALS::cvodes_static)
endif()
