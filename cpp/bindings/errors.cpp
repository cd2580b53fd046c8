#include "bindings/convert.hpp"

namespace kinsens::bindings {
namespace {

py::object error_class(const char* name) { return py::module_::import("kinsens._errors").attr(name); }

}  // namespace

// A Failure becomes an IntegrationError, whose `_details` let the Python layer say more.
py::object to_error(const Failure& failure) {
  const bool timed = !std::isnan(failure.time);
  const std::string prefix = timed ? "Stopped at t = " + format_number(failure.time) + ": " : "";
  const py::object type = error_class("IntegrationError");
  py::object error = type(prefix + failure.what() + ".", timed ? py::cast(failure.time) : py::none());
  error.attr("_details") =
      py::make_tuple(failure.times_done, failure.flux, to_array(failure.state), to_array(failure.parameters));
  return error;
}

void warn(const std::string& message) {
  if (PyErr_WarnEx(error_class("KinsensWarning").ptr(), message.c_str(), 3) != 0)
    throw py::error_already_set();
}

void register_errors(py::module_& /*module*/) {
  py::register_local_exception_translator(
      [](std::exception_ptr thrown) {  // NOLINT(performance-unnecessary-value-param)
        try {
          if (thrown) std::rethrow_exception(thrown);
        } catch (const Failure& failure) {
          py::set_error(error_class("IntegrationError"), to_error(failure));
        } catch (const TooLarge& error) {
          py::set_error(error_class("UnsupportedError"),
                        (std::string("The model is too large: ") + error.what() + ".").c_str());
        }
      });
}

}  // namespace kinsens::bindings
