"""A signal L makes X, which decays into the waste W. X rests at v L / k, and W then grows for good."""

import numpy as np

import kinsens as ks

RELAY = ks.Network.from_reactions(
    {"make": ("-> X", "v*L"), "lose": ("X -> W", "k*X")},
    species={"X": 0.0, "W": 0.0},
    parameters={"v": 2.0, "L": 3.0, "k": 4.0},
)
# The same without the waste.
SIGNAL = ks.Network.from_reactions(
    {"make": ("-> X", "v*L"), "lose": ("X ->", "k*X")}, species={"X": 0.0}, parameters=RELAY.parameters
)


def stepped(t, new, old=3.0, v=2.0, k=4.0):
    """X after L has gone from `old` to `new`."""
    return v / k * (new + (old - new) * np.exp(-k * np.asarray(t)))
