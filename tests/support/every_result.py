"""One small result of each kind."""

import warnings

import numpy as np

import kinsens as ks


def every_result():
    net, times = ks.examples.oscillator(), np.linspace(0, 1, 5)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ks.KinsensWarning)
        steady, uncertainty = ks.steady_state(net), ks.propagate(net, times, cv=0.001)
        problem = ks.examples.conversion_problem()
        return {
            "trajectory": ks.simulate(net, times),
            "response": ks.response(net, times),
            "control": ks.control(net, times),
            "kernel": ks.control_kernel(net, times, outputs="S2"),
            "features": ks.features(net, 1),
            "fundamental": ks.fundamental_matrix(net, times),
            "theorems": ks.check_theorems(net, times),
            "steady": steady,
            "coefficients": steady.control(),
            "cycle": ks.limit_cycle(net),
            "modes": ks.ildm(net, times),
            "reduced": ks.simulate_reduced(ks.examples.pathway(), times),
            "reduction": ks.reduce(ks.examples.pathway().with_values({"k1": 3e3, "km1": 2e3}), times),
            "uncertainty": uncertainty,
            "checked": uncertainty.check(),
            "shares": uncertainty.shares(),
            "sweep": ks.sweep(net, times, {"k1": [1.0, 1.1]}, analysis="response"),
            "identifiability": ks.identifiability(net, times[:3], outputs="S2", noise=0.1),
            "evaluation": problem.evaluate(jacobian=True),
        }
