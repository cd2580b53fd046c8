"""Two seeded families of sparse, stiff mass-action networks of any size, each with 24 shared parameters."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

import numpy as np
from scipy import sparse

if TYPE_CHECKING:
    import kinsens as ks

END = 100.0  # long enough for the signal to reach the leaves of the largest network

_FAMILIES = 4
_BRANCHES = 4

# For each kind of reaction: its constant, and the species that each of its copies consumes and produces.
_Steps: TypeAlias = dict[str, tuple[float, list[np.ndarray], list[np.ndarray]]]


@dataclass(frozen=True)
class Generated:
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


def cascade(species: int, seed: int = 0) -> Generated:
    """A branching kinase cascade of exactly `species` species (at least 6). A larger one is also deeper.

    Each protein X is switched on by the active form K of a protein nearer the root, and off by a phosphatase P
    that it shares with about three neighbours. Every protein and phosphatase has a conserved total.

        X + K <-> XK -> X* + K        X* + P <-> X*P -> X + P
    """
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
    steps: _Steps = {
        "bind": (10.0, [inactive, kinase], [with_kinase]),
        "release": (30.0, [with_kinase], [inactive, kinase]),
        "activate": (3.0, [with_kinase], [active, kinase]),
        "capture": (10.0, [active, phosphatase], [with_phosphatase]),
        "escape": (100.0, [with_phosphatase], [active, phosphatase]),
        "reset": (1.0, [with_phosphatase], [inactive, phosphatase]),
    }
    return _assemble(steps, species, [np.array([0]), inactive, phosphatases], rng)


def tissue(species: int, seed: int = 0) -> Generated:
    """A ring of cells of four species each, which exchange the substrate S. Every size has the same time scales.

    E + S <-> ES -> E + P        P -> S
    """
    enzyme, substrate, bound, product = 4 * np.arange(species // 4) + np.arange(4)[:, None]
    steps: _Steps = {
        "bind": (10.0, [enzyme, substrate], [bound]),
        "release": (100.0, [bound], [enzyme, substrate]),
        "turn": (3.0, [bound], [enzyme, product]),
        "reset": (0.1, [product], [substrate]),
        "left": (1.0, [substrate], [np.roll(substrate, 1)]),
        "right": (1.0, [substrate], [np.roll(substrate, -1)]),
    }
    return _assemble(steps, species, [enzyme, substrate], np.random.default_rng(seed))


def _assemble(steps: _Steps, species: int, present: list[np.ndarray], rng: np.random.Generator) -> Generated:
    """Only the `present` species start above zero. Each copy of the steps belongs to one family of parameters."""
    copies = len(next(iter(steps.values()))[1][0])
    entries = [
        (np.full(copies, sign), rows, len(steps) * np.arange(copies) + step)
        for step, (_, *sides) in enumerate(steps.values())
        for sign, side in zip((-1.0, 1.0), sides, strict=True)
        for rows in side
    ]
    changes, rows, columns = map(np.concatenate, zip(*entries, strict=True))
    initial = np.zeros(species)
    for group in present:
        initial[group] = rng.uniform(0.5, 2.0, len(group))
    return Generated(
        stoichiometry=sparse.csc_array((changes, (rows, columns)), shape=(species, len(steps) * copies)),
        initial=initial,
        parameters={
            f"{name}{family}": step[0] for family in range(_FAMILIES) for name, step in steps.items()
        },
        parameter_of=[f"{name}{family}" for family in rng.integers(_FAMILIES, size=copies) for name in steps],
        factors=rng.lognormal(0.0, 0.7, len(steps) * copies).round(4),
    )
