#pragma once

#include <pybind11/complex.h>
#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <span>
#include <vector>

#include "analyses.hpp"
#include "analysis/experiment.hpp"
#include "analysis/report.hpp"

namespace kinsens::bindings {

namespace py = pybind11;
using py::arg;

// An argument in another layout is copied. Arrays that come off a network or a pickle may be unaligned.
template <typename T>
using Array =
    py::array_t<T, int{py::array::c_style | py::array::forcecast} | py::detail::npy_api::NPY_ARRAY_ALIGNED_>;

template <typename T>
std::span<const T> as_span(const Array<T>& array) {
  return {array.data(), static_cast<size_t>(array.size())};
}

template <typename T>
Array<T> to_array(const std::vector<T>& values) {
  return Array<T>(std::ssize(values), values.data());
}

// The numbers of the array of that name, which the core fills in place. Null if there is none.
template <typename T = double>
T* target(const py::dict& arrays, const char* name) {
  if (!arrays.contains(name)) return nullptr;
  if (!py::isinstance<Array<T>>(arrays[name])) throw py::type_error(name);
  return static_cast<T*>(py::array(arrays[name]).mutable_data());
}

// The arrays `values`, `resolution` and `coefficients`, for the experiment's columns.
ResponseArrays response_arrays(const Experiment& experiment, const py::dict& arrays);

// Calls work(cancellation) with the GIL released. Ctrl-C stops it, and is raised.
// `tick` is called now and then with the GIL held, and what it raises does the same.
void interruptible(const std::function<void(Cancellation&)>& work, const std::function<void()>& tick = {});

// With each term() spelled for the interface in use.
py::object spelled(const std::string& message);
py::object to_error(const Failure& failure);
// Gives a KinsensWarning.
void warn(const std::string& message);
// Also gives the report's cautions as warnings. Its ties, if any, are by column.
py::dict to_stats(const RunReport& report, const Settings& settings);

void bind_errors();
void bind_model(py::module_& module);
void bind_experiment(py::module_& module);

// Each folder of cpp/analysis defines bind_FOLDER in its bindings.cpp. CMake lists the folders.
#define KINSENS_DECLARE(folder) void bind_##folder(py::module_& module);
KINSENS_EACH_ANALYSIS(KINSENS_DECLARE)

}  // namespace kinsens::bindings
