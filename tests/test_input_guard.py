"""Steps are limited by the smooth inputs that are in use, and by no others."""

import math

import numpy as np
import pytest

import kinsens as ks


def dosed(rate):
    net = ks.Network.from_reactions({"J": ("-> A", rate)}, species={"A": 1.0})
    return ks.simulate(net, 100)


def test_a_sine_in_a_branch_that_is_not_taken_costs_no_steps():
    r = dosed("piecewise(0, time < 50, (1 - cos(100*pi*(time - 50))) / 2, time < 50.01, 1)")
    assert r["A"][0] == pytest.approx(1 + 0.005 + 49.99, rel=1e-7)
    assert r.stats.steps < 500


@pytest.mark.parametrize("rate", ["piecewise({0}, time > 10, 0)", "piecewise(0, time < 10, {0})"])
def test_a_brief_input_in_the_branch_that_is_taken_is_found(rate):
    r = dosed(rate.format("100*exp(-(100*(time - 70))^2)"))
    assert r["A"][0] == pytest.approx(1 + math.sqrt(math.pi), rel=1e-5)


@pytest.mark.parametrize("seed", range(12))
def test_a_gaussian_is_found_however_it_is_wrapped(seed):
    rng = np.random.default_rng(seed)
    center, width = rng.uniform(5, 900), 10 ** rng.uniform(-4, -1)
    rate = f"exp(-((time - {center}) / {width})^2)"
    for wrap in rng.choice(
        ["one * ({})", "E * ({})", "({}) / E", "E - (E - ({}))", "piecewise({}, E > 0, 0)"], 3
    ):
        rate = wrap.format(rate)
    net = ks.Network.from_reactions(
        {"J": ("-> A", rate)}, species={"A": 0.0, "E": 1.0}, parameters={"one": 1.0}
    )
    assert ks.simulate(net, [1000.0])["A"] == pytest.approx(width * np.sqrt(np.pi), rel=1e-5)
