#include "bindings/convert.hpp"
#include "model/calculus.hpp"
#include "model/operators.hpp"

namespace kinsens::bindings {
namespace {

void bind_sparse(py::module_& module) {
  py::class_<SparseMatrix>(module, "SparseMatrix")
      .def(py::init<int, std::vector<int>, std::vector<int>, std::vector<double>>(), arg("columns"),
           arg("start"), arg("index"), arg("value"))
      .def_readonly("columns", &SparseMatrix::columns)
      .def_property_readonly("arrays",
                             [](const SparseMatrix& matrix) {
                               return py::make_tuple(to_array(matrix.value), to_array(matrix.index),
                                                     to_array(matrix.start));
                             })
      .def("transposed", &transpose);
}

// The states and the parameters that some formulas read, whether they read the time, and whether they have no
// kinks or jumps along a trajectory.
py::tuple reads(Graph& graph, const std::vector<Node>& roots) {
  std::vector<int> states;
  std::vector<int> parameters;
  bool time = false;
  bool is_smooth = true;
  for (const Node node : graph.cone(roots)) {
    const Op op = graph[node].op;
    if (op == Op::kState || op == Op::kParameter)
      (op == Op::kState ? states : parameters).push_back(graph[node].arguments[0]);
    time = time || op == Op::kTime;
    is_smooth = is_smooth && !(graph.varies(node) && (is_step(op) || is_comparison(op)));
  }
  return py::make_tuple(states, parameters, time, is_smooth);
}

void bind_graph(py::module_& module) {
  py::class_<Graph>(module, "Graph")
      .def(py::init([] {
        Graph graph;
        graph.poll_with([] {
          if (PyErr_CheckSignals() != 0) throw py::error_already_set();
        });
        return graph;
      }))
      .def("constant", &Graph::constant)
      .def("number",
           [](Graph& graph, Node node) {
             return graph[node].op == Op::kConstant ? std::optional(graph.number(node)) : std::nullopt;
           })
      .def("state", [](Graph& graph, int index) { return graph.leaf(Op::kState, index); })
      .def("parameter", [](Graph& graph, int index) { return graph.leaf(Op::kParameter, index); })
      .def("gradient",
           [](Graph& graph, Node root) {
             std::vector<std::pair<Node, Node>> pairs;
             for (const auto [leaf, derivative] : gradient(graph, root)) pairs.emplace_back(leaf, derivative);
             return pairs;
           })
      .def("one_sided", &one_sided)
      .def("has_kinks", [](Graph& graph, Node root) { return !find_kinks(graph, {root}, {""}).empty(); })
      .def("varies", &Graph::varies)
      .def("reads", &reads)
      .def("cone", [](Graph& graph, const std::vector<Node>& roots) { return graph.cone(roots); });

  py::class_<Operators>(module, "Operators")
      .def(py::init<Graph&, std::optional<double>>(), arg("graph"), arg("stopped_clock") = py::none(),
           py::keep_alive<1, 2>())
      .def("apply", [](Operators& operators, const std::string& name,
                       const std::vector<Node>& arguments) { return operators.apply(name, arguments); })
      .def("spline", &Operators::spline);
}

void bind_specs(py::module_& module) {
  using Nodes = std::vector<Node>;
  using Names = std::vector<std::string>;
  py::class_<AssignmentSpec>(module, "AssignmentSpec")
      .def(py::init<Nodes, Nodes>(), arg("targets"), arg("values"));
  py::class_<EventSpec>(module, "EventSpec")
      .def(py::init<std::string, Node, std::optional<Node>, std::optional<Node>, AssignmentSpec,
                    std::vector<AssignmentSpec>, bool, bool, bool>(),
           arg("name"), arg("trigger"), arg("delay"), arg("priority"), arg("values"), arg("steps"),
           arg("initial_value"), arg("persistent"), arg("values_from_trigger_time"))
      .def_readonly("trigger", &EventSpec::trigger)
      .def_readwrite("initial_value_in", &EventSpec::initial_value_in);
  using Entries = std::vector<AlgebraSpec::Entry>;
  module.attr("INERTIA") = kInertia;
  py::class_<AlgebraSpec::Equation>(module, "AlgebraicEquation")
      .def(py::init<std::string, int, int, bool>(), arg("name"), arg("state"), arg("flux"),
           arg("is_reaction"));
  py::class_<AlgebraSpec>(module, "AlgebraSpec")
      .def(py::init<std::vector<AlgebraSpec::Equation>, Entries, Entries, SparseMatrix>(), arg("equations"),
           arg("mass"), arg("directions"), arg("effects"));
  py::class_<ModelSpec>(module, "ModelSpec")
      .def(py::init<Names, Names, Names, SparseMatrix, Nodes, Nodes, AssignmentSpec, std::vector<EventSpec>,
                    Nodes, Names, Nodes>(),
           arg("state_names"), arg("flux_names"), arg("parameter_names"), arg("stoichiometry"), arg("fluxes"),
           arg("state_units"), arg("initial"), arg("events"), arg("species"), arg("constraint_names"),
           arg("constraints"))
      .def_readwrite("algebra", &ModelSpec::algebra);
}

}  // namespace

void bind_model(py::module_& module) {
  bind_sparse(module);
  bind_graph(module);
  bind_specs(module);
  // These add to the graph, so they keep the GIL.
  py::class_<Model>(module, "Model")
      .def(py::init<Graph&, const ModelSpec&>(), arg("graph"), arg("spec"))
      .def_readonly("rates_read_time", &Model::rates_read_time)
      .def_property_readonly("rates_switch_with_state",
                             [](const Model& model) {
                               return std::ranges::any_of(model.switches, [](const Switch& which) {
                                 return which.reads_state && which.in_rates;
                               });
                             })
      .def(
          "initial_point",
          [](const Model& model, const Array<double>& inputs) {
            const Snapshot start = initial_snapshot(model, as_span(inputs));
            return py::make_tuple(Array<double>(model.state_count(), start.data.data()),
                                  to_array(start.parameters));
          },
          arg("inputs"), "The state and the parameters at t = 0, before any event.");
  py::class_<Outputs>(module, "Outputs")
      .def(py::init([](Graph& graph, const std::vector<Node>& nodes, std::vector<std::string> names,
                       std::optional<int> judged) {
             return Outputs(graph, nodes, std::move(names), judged.value_or(nodes.size()));
           }),
           arg("graph"), arg("nodes"), arg("names"), arg("judged") = py::none())
      .def(
          "at",
          [](const Outputs& outputs, double time, const Array<double>& state,
             const Array<double>& parameters) {
            Evaluator evaluator(outputs.functions);
            evaluator.evaluate({time, as_span(state), as_span(parameters), {}, {}});
            std::vector<double> values(outputs.functions.size());
            for (int k = 0; k < outputs.functions.size(); ++k) values[k] = evaluator.value(k);
            return to_array(values);
          },
          arg("time"), arg("state"), arg("parameters"));
}

}  // namespace kinsens::bindings
