"""A seeded family of sparse, stiff mass-action networks of any size: branching kinase cascades.

Each protein X is switched on by the active form K of a protein nearer the root, and off by a phosphatase P
that it shares with about three neighbours. Every protein and phosphatase has a conserved total.

    X + K <-> XK -> X* + K        X* + P <-> X*P -> X + P
"""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from scipy import sparse

if TYPE_CHECKING:
    import kinsens as ks

END = 100.0  # long enough for the signal to reach the leaves of the largest network

_STEPS = {"bind": 10.0, "release": 30.0, "activate": 3.0, "capture": 10.0, "escape": 100.0, "reset": 1.0}
_FAMILIES = 4
_BRANCHES = 4


@dataclass(frozen=True)
class Cascade:
    """Reaction j has the constant `factors[j]` times the shared parameter `parameter_of[j]`."""

    stoichiometry: sparse.csc_array
    initial: np.ndarray
    parameters: dict[str, float]
    parameter_of: list[str]
    factors: np.ndarray

    @property
    def rate_constants(self) -> np.ndarray:
        return self.factors * [self.parameters[name] for name in self.parameter_of]

    def network(self) -> ks.Network:
        """The network with a parameter of its own for each reaction: k1, k2, ..."""
        import kinsens as ks

        return ks.Network.from_stoichiometry(self.stoichiometry, self.rate_constants, self.initial)

    def write_net(self, path: Path) -> None:
        """The network with its 24 shared parameters, as a BioNetGen file."""
        blocks = {
            "parameters": [f"{name} {value!r}" for name, value in self.parameters.items()],
            "species": [f"X{i}() {value!r}" for i, value in enumerate(self.initial.tolist(), 1)],
            "reactions": [self._reaction(j) for j in range(len(self.factors))],
        }
        with path.open("w") as file:
            for title, lines in blocks.items():
                numbered = (f"  {number} {line}" for number, line in enumerate(lines, 1))
                print(f"begin {title}", *numbered, f"end {title}", sep="\n", file=file)

    def _reaction(self, j: int) -> str:
        entries = slice(*self.stoichiometry.indptr[j : j + 2])
        numbers, changes = self.stoichiometry.indices[entries] + 1, self.stoichiometry.data[entries]
        sides = (",".join(map(str, numbers[side])) for side in (changes < 0, changes > 0))
        return f"{' '.join(sides)} {self.factors[j]}*{self.parameter_of[j]}"


def cascade(species: int, seed: int = 0) -> Cascade:
    """A network of exactly `species` species (at least 6), and about 1.4 times as many reactions."""
    if species < 6:
        raise ValueError(f"A cascade has at least 6 species, not {species}.")
    rng = np.random.default_rng(seed)
    proteins = (species - 1) * 4 // 17
    rank = np.arange(proteins)
    # Species 0 is the kinase at the root; then come the four forms of each protein, then the phosphatases.
    inactive, with_kinase, active, with_phosphatase = 1 + 4 * rank + np.arange(4)[:, None]
    phosphatases = np.arange(1 + 4 * proteins, species)
    phosphatase = phosphatases[rank * len(phosphatases) // proteins]
    parent = rank // _BRANCHES - rng.integers(1, 3, proteins)
    kinase = np.where(parent < 0, 0, active[np.maximum(parent, 0)])
    steps = [
        ((inactive, kinase), (with_kinase,)),
        ((with_kinase,), (inactive, kinase)),
        ((with_kinase,), (active, kinase)),
        ((active, phosphatase), (with_phosphatase,)),
        ((with_phosphatase,), (active, phosphatase)),
        ((with_phosphatase,), (inactive, phosphatase)),
    ]
    entries = [
        (np.full(proteins, sign), rows, len(steps) * rank + step)
        for step, sides in enumerate(steps)
        for sign, side in zip((-1.0, 1.0), sides, strict=True)
        for rows in side
    ]
    changes, rows, columns = map(np.concatenate, zip(*entries, strict=True))
    initial = np.zeros(species)
    for group in ([0], inactive, phosphatases):
        initial[group] = rng.uniform(0.5, 2.0, len(group))
    return Cascade(
        stoichiometry=sparse.csc_array((changes, (rows, columns)), shape=(species, len(steps) * proteins)),
        initial=initial,
        parameters={
            f"{step}{family}": value for family in range(_FAMILIES) for step, value in _STEPS.items()
        },
        parameter_of=[
            f"{step}{family}" for family in rng.integers(_FAMILIES, size=proteins) for step in _STEPS
        ],
        factors=rng.lognormal(0.0, 0.7, len(steps) * proteins).round(4),
    )
