"""Three networks, and a problem of estimation.

The networks are those of Ingalls and Sauro, "Sensitivity analysis of stoichiometric networks" (2003), section 5.
"""

from __future__ import annotations

from kinsens._network import Network
from kinsens.examples._conversion import conversion_problem, write_conversion_problem

__all__ = ["conversion_problem", "oscillator", "pathway", "phototransduction", "write_conversion_problem"]


def pathway() -> Network:
    """A linear pathway, -> S1 <-> S2 ->, started at its steady state (5/3, 2).

    Returns
    -------
    Network
        With the rates J0 = v0, J1 = k1 S1 - km1 S2 and J2 = k2 S2.

    Examples
    --------
    >>> dict(ks.examples.pathway().parameters)
    {'v0': 4.0, 'k1': 3.0, 'km1': 0.5, 'k2': 2.0}
    """
    return Network.from_reactions(
        {
            "J0": ("-> S1", "v0"),
            "J1": ("S1 <-> S2", "k1*S1 - km1*S2"),
            "J2": ("S2 ->", "k2*S2"),
        },
        species={"S1": 5 / 3, "S2": 2.0},
        parameters={"v0": 4.0, "k1": 3.0, "km1": 0.5, "k2": 2.0},
        name="pathway",
    )


def oscillator() -> Network:
    """Two species, of which S2 speeds its own production. They settle on a limit cycle.

    Returns
    -------
    Network
        With the rates J0 = v0, J1 = k1 S1 (1 + S2^q), J2 = k2 S2 and J3 = k3 S1.

    Examples
    --------
    >>> round(ks.limit_cycle(ks.examples.oscillator(), []).period, 2)
    2.07
    """
    return Network.from_reactions(
        {
            "J0": ("-> S1", "v0"),
            "J1": ("S1 -> S2", "k1*S1*(1 + S2^q)"),
            "J2": ("S2 ->", "k2*S2"),
            "J3": ("S1 ->", "k3*S1"),
        },
        species={"S1": 1.0, "S2": 3.0},
        parameters={"v0": 8.0, "k1": 1.0, "k2": 5.0, "k3": 1.0, "q": 3.0},
        name="oscillator",
    )


def phototransduction() -> Network:
    """A photoreceptor at rest in the dark, lit from 100 to 200 ms.

    The G protein's total includes the complex PDEaGa, as the reactions require; the paper's formula omits it.

    Returns
    -------
    Network
        With the reactions v1 to v7. The output `J` is the change in the current, in pA.

    Examples
    --------
    >>> dark, lit = ks.simulate(ks.examples.phototransduction(), [100, 300], outputs="J")["J"]
    >>> assert lit > dark
    """
    return Network.from_reactions(
        {
            "v1": ("G -> Ga + Gbg", "kGa*Ra"),
            "v2": ("Ga -> Gd", "kGd*Ga"),
            "v3": ("Gd + Gbg -> G", "kG1*Gbg*Gd"),
            "v4": ("Ga + PDE <-> PDEaGa", "kPDE1*Ga*PDE - kPDE1m*PDEaGa"),
            "v5": ("PDEaGa -> PDE + Gd", "kPDE2*PDEaGa"),
            "v6": ("-> cGMP", "kcG / (1 + (Ca/Kg)^q)"),
            "v7": ("cGMP ->", "kcGd0*cGMP + kcGd*cGMP*PDEaGa"),
        },
        species={"G": 3000.0, "Ga": 0.0, "PDEaGa": 0.0, "cGMP": 4.0, "Gd": 0.0, "PDE": 500.0, "Gbg": 0.0},
        parameters={
            "kGa": 1.0,
            "kGd": 0.005,
            "kG1": 0.002,
            "kPDE1": 3e-4,
            "kPDE1m": 1e-6,
            "kPDE2": 0.005,
            "kcG": 0.058,
            "Kg": 0.2,
            "q": 2.0,
            "kcGd0": 0.002,
            "kcGd": 4e-6,
            "kCo": 1.44,
            "kCi": 0.72,
            "K05": 4.0,
            "DarkJ": 12.0,
        },
        rules={
            "Ra": "piecewise(1, time > 100 && time <= 200, 0)",
            "Ca": "kCi/kCo * (cGMP/K05)^3",
            "J": "DarkJ * (1 - (cGMP/K05)^3)",
        },
        name="phototransduction",
        time_unit="ms",
    )
