#include "bindings/convert.hpp"

namespace kinsens::bindings {
namespace {

py::object from_errors(const char* name) { return py::module_::import("kinsens._errors").attr(name); }

const char* cause_name(Cause cause) {
  switch (cause) {
    case Cause::kStepLimit:
      return "step limit";
    case Cause::kStepSize:
      return "step size";
    case Cause::kNotFinite:
      return "not finite";
    case Cause::kEquilibration:
      return "equilibration";
    case Cause::kEndless:
      return "endless forcing";
    case Cause::kOther:
      break;
  }
  return "other";
}

}  // namespace

py::object spelled(const std::string& message) {
  return py::module_::import("kinsens._base.terms").attr("with_terms")(message);
}

// A Failure becomes an IntegrationError, whose `_details` let the Python layer say more.
py::object to_error(const Failure& failure) {
  py::object error = from_errors("IntegrationError")(spelled(failure.sentence()));
  if (!std::isnan(failure.time)) error.attr("time") = failure.time;
  error.attr("cause") = cause_name(failure.cause);
  error.attr("_details") =
      py::make_tuple(failure.times_done, failure.flux, to_array(failure.state), to_array(failure.parameters));
  return error;
}

void warn(const std::string& message) { from_errors("warn")(spelled(message)); }

void bind_errors() {
  py::register_local_exception_translator(
      [](std::exception_ptr thrown) {  // NOLINT(performance-unnecessary-value-param)
        try {
          if (thrown) std::rethrow_exception(thrown);
        } catch (const Failure& failure) {
          py::set_error(from_errors("IntegrationError"), to_error(failure));
        } catch (const Unsupported& error) {
          py::set_error(from_errors("UnsupportedError"), spelled(error.what() + std::string(".")));
        } catch (const InvalidModel& error) {
          py::set_error(from_errors("ModelError"), spelled(error.what() + std::string(".")));
        }
      });
}

}  // namespace kinsens::bindings
