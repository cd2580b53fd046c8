#pragma once

#include <optional>

#include "analysis/steady/newton.hpp"
#include "analysis/steady/rest.hpp"
#include "analysis/steady/stillness.hpp"

namespace kinsens {

// A state is a trace below this share of its peak.
constexpr double kTrace = 1e-9;
// The relative distance that rounding leaves from a root.
constexpr double kOnTheRoot = 1e-13;

// Makes states of rest, with their stability, for a run from `start` that has come to some point.
class Roots {
 public:
  Roots(const LongRun& long_run, const Reduction& reduction, const Snapshot& start, std::vector<double> scale,
        Cancellation& cancellation);

  // The run is at its start, or events have brought it to other parameters and totals.
  void start_from(const Snapshot& point, bool has_jumped);
  // Takes the sizes from its peaks, and reads the rates at the time `clock`.
  void follow(const Stillness& watch, double clock, bool has_moved);

  // The regular root that one small step of Newton's method leads to. Its passive states stay as they are.
  std::optional<Rest> beside(std::span<const double> state, double reach);
  // Any regular root. A passive state is infinite there if its rate is clear, and otherwise NaN.
  std::optional<Rest> from(std::span<const double> guess);
  // One that the last stage has gone around, and not one on the edge, where a species is absent that it has.
  std::optional<Rest> within(std::span<const double> state, double shortest, double longest);
  // Where the run is still, with no regular root.
  Rest as_it_is(std::span<const double> state);

  [[nodiscard]] const std::vector<int>& held() const { return newton_.held(); }
  [[nodiscard]] int factorizations() const { return newton_.factorizations(); }

 private:
  [[nodiscard]] std::vector<int> concentrations(std::span<const double> state) const;
  [[nodiscard]] bool is_on_the_edge(const Rest& rest) const;
  Rest rest_at(std::vector<double> state, std::vector<double> errors = {});
  Rest with_growth(Rest rest);

  const LongRun& long_run_;
  const Snapshot& start_;
  Cancellation& cancellation_;
  std::vector<double> first_scale_;
  SteadyNewton newton_;
  const Stillness* watch_ = nullptr;  // null until a run is followed
  Rest setting_;                      // the fields that all states share
  bool has_moved_ = false;
};

}  // namespace kinsens
