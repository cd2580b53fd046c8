"""A reaction network, with its values."""

from __future__ import annotations

import dataclasses
import functools
import math
import os
import weakref
from collections.abc import Callable, Hashable, Iterable, Mapping
from types import MappingProxyType
from typing import Any, ClassVar, ParamSpec

from kinsens._base.arguments import number, require_mapping
from kinsens._base.labels import Floats, listed
from kinsens._compiler.compiled import Compiled
from kinsens._compiler.names import quantity, warn_of_shared_activities
from kinsens._compiler.structure import Structure
from kinsens._errors import ArgumentError
from kinsens._io._dose_table import DoseTable, read_doses, require_fixed
from kinsens._io._formats import read
from kinsens._io._input_table import Inputs, Joining, read_inputs, warn_of_initial_readers
from kinsens._model import from_reactions as _assembly
from kinsens._model import from_stoichiometry as _mass_action
from kinsens._model.activities import is_activity, with_factors
from kinsens._model.description import Description, Parameter, Reaction
from kinsens._model.doses import dosed
from kinsens._model.inputs import following
from kinsens._model.origin import Equations, Origin, fingerprint
from kinsens._model.parser import parse_formula
from kinsens._model.printer import equations
from kinsens._pickling import public, restore, versioned

_Arguments = ParamSpec("_Arguments")


class _Shared:
    """What does not depend on the values. Pickles of format 1 name this class, and call it with a description."""

    # Networks that share a model share its plain data in a pickle, and by the id of that the model again.
    by_data: ClassVar[weakref.WeakValueDictionary[int, _Shared]] = weakref.WeakValueDictionary()

    def __init__(self, description: Description, base: _Shared | None = None) -> None:
        self._base = base
        self.compiled = Compiled(description)
        self.species = tuple(item.id for item in description.species)
        self.reactions = tuple(item.id for item in description.reactions)
        computed = {
            *description.assignment_rules,
            *description.algebraic_rules,
            *description.initial_assignments,
        }
        self.parameters = {
            item.id: math.nan if item.value is None else item.value
            for item in description.parameters
            if item.listed and item.id not in computed
        }
        self.variants: dict[Hashable, _Shared] = {}
        self._keys: list[object] = []  # alive, so that their ids in `by_data` stay theirs

    @property
    def base(self) -> _Shared:
        """The model without its activities, which is the one that hashes, pickles and files know."""
        return self._base or self

    def with_activities(self) -> _Shared:
        layout = self.compiled.layout
        if layout.lacks_activities and "activities" not in self.variants:
            variant = _Shared(with_factors(layout.description, layout.activities), self)
            self.variants.setdefault("activities", variant)
        return self.variants.get("activities", self)

    @functools.cached_property
    def origin(self) -> Origin:
        description = self.compiled.description
        entries = description.entries()
        return Origin(
            model_name=description.name,
            model_hash=fingerprint(description),
            display_names={item.id: item.name for item in entries if item.name},
            units={item.id: item.unit for item in entries if not isinstance(item, Reaction) and item.unit},
            time_unit=description.time_unit,
            equations=Equations(description),
        )

    @functools.cached_property
    def data(self) -> dict[str, Any]:
        return self._known_by(self.compiled.description.to_plain())

    @staticmethod
    def from_data(data: dict[str, Any]) -> _Shared:
        if (shared := _Shared.by_data.get(id(data))) is None:
            shared = _Shared(Description.from_plain(data))
            shared._known_by(data)
        return shared

    def _known_by(self, data: dict[str, Any]) -> dict[str, Any]:
        _Shared.by_data[id(data)] = self
        self._keys.append(data)
        return data


def _constructor(describe: Callable[_Arguments, Description]) -> staticmethod[_Arguments, Network]:
    @functools.wraps(describe, assigned=("__doc__",))
    def construct(*arguments: _Arguments.args, **options: _Arguments.kwargs) -> Network:
        return Network(describe(*arguments, **options))

    return staticmethod(construct)


@public
class Network:
    """Species, reactions, rules and events, with their values.

    Get one from `kinsens.load`, `Network.from_reactions` or `Network.from_stoichiometry`. It means what the same
    model would in SBML level 3. It never changes, it pickles, and threads can share it.

    Examples
    --------
    >>> ks.examples.pathway()
    <Network 'pathway': 2 species, 3 reactions, 4 parameters>
    """

    from_reactions = _constructor(_assembly.describe_reactions)
    from_stoichiometry = _constructor(_mass_action.describe_stoichiometry)

    def __init__(self, source: Description | _Shared, values: Mapping[str, float] | None = None, /) -> None:
        if not isinstance(source, Description | _Shared):
            raise ArgumentError("Make a network with kinsens.load(path) or Network.from_reactions(...).")
        self._shared = source if isinstance(source, _Shared) else _Shared(source)
        self._values = dict(values or {})  # by id
        if any(map(is_activity, self._values)):
            self._shared = self._shared.with_activities()
        self._compiled = self._shared.compiled
        self._description = self._compiled.description

    @property
    def species(self) -> tuple[str, ...]:
        """The ids of all species, in model order.

        Examples
        --------
        >>> ks.examples.pathway().species
        ('S1', 'S2')
        """
        return self._shared.species

    @property
    def reactions(self) -> tuple[str, ...]:
        """The ids of the reactions, in model order.

        Examples
        --------
        >>> ks.examples.pathway().reactions
        ('J0', 'J1', 'J2')
        """
        return self._shared.reactions

    @property
    def display_names(self) -> Mapping[str, str]:
        """The names that the model gives to its species, reactions, parameters and compartments, by id.

        The mapping is read-only, and leaves out what has only an id.

        Examples
        --------
        >>> lines = ["begin species", "A(b) 1", "end species", "begin reactions", "1 1 0 2", "end reactions"]
        >>> with open("model.net", "w") as file:
        ...     print(*lines, sep="\\n", file=file)
        >>> ks.load("model.net").display_names["S1"]
        'A(b)'
        """
        return MappingProxyType(self._shared.base.origin.display_names)

    @functools.cached_property
    def equations(self) -> Mapping[str, str]:
        """What each reaction converts, as text, by id. The mapping is read-only.

        Examples
        --------
        >>> ks.examples.pathway().equations["J1"]
        'S1 -> S2'
        """
        return MappingProxyType(equations(self._description))

    @functools.cached_property
    def reaction_rules(self) -> Mapping[str, tuple[str, ...]]:
        """The reactions that each rule of a BioNetGen network made. It is empty for other models.

        The mapping is read-only. Its keys, such as `rule(bind)`, may stand in `reactions=` of a control analysis. Each
        reaction is there once: under `rule(a,b)` if two rules made it, and under `rule()` if the file names none.

        Examples
        --------
        >>> lines = ["begin species", "A() 1", "end species", "begin reactions", "1 1 0 2 #decay", "end reactions"]
        >>> with open("model.net", "w") as file:
        ...     print(*lines, sep="\\n", file=file)
        >>> dict(ks.load("model.net").reaction_rules)
        {'rule(decay)': ('R1',)}
        """
        return MappingProxyType(
            {f"rule({name})": ids for name, ids in self._description.reaction_rules.items()}
        )

    @functools.cached_property
    def parameters(self) -> Mapping[str, float]:
        """The values of the global and local parameters that no rule or initial assignment computes.

        That of a rate rule is its initial one. The mapping is read-only, and its names are the default of `wrt`.
        A local parameter is `REACTION.LOCAL`.

        Examples
        --------
        >>> dict(ks.examples.pathway().parameters)
        {'v0': 4.0, 'k1': 3.0, 'km1': 0.5, 'k2': 2.0}
        """
        declared = self._shared.parameters
        return MappingProxyType(
            declared | {name: value for name, value in self._values.items() if name in declared}
        )

    @functools.cached_property
    def structure(self) -> Structure:
        """The stoichiometry, the independent species and the conservation laws, as a `kinsens.Structure`.

        Examples
        --------
        >>> print(ks.examples.pathway().structure.stoichiometry.toarray())
        [[ 1. -1.  0.]
         [ 0.  1. -1.]]
        """
        return Structure(self._compiled, self._inputs)

    def with_values(self, values: Mapping[str, float]) -> Network:
        """A cheap copy with other values.

        Initial assignments follow the change. A value for what one of them sets replaces it.

        Parameters
        ----------
        values : mapping of str to float
            By parameter, `REACTION.LOCAL`, compartment for its size, or `S(0)` for a species' initial value. A
            display name may stand for `S`. `activity(R)` is a factor on the rate of the reaction `R`, 1 by default.

        Returns
        -------
        Network
            It keeps the values that this network was given, unless they are named again.

        Raises
        ------
        ArgumentError
            If a name is unknown or is set by an assignment rule, or a value is no number.

        Examples
        --------
        >>> net = ks.examples.pathway().with_values({"k1": 2.0, "S1(0)": 3.0})
        >>> print(net.parameters["k1"], ks.simulate(net, [0])["S1"])
        2.0 [3.]
        """
        require_mapping("with_values", values)
        merged = dict(self._values)
        for name, value in values.items():
            given = number(f"The value of {name!r}", value, "a number", lambda _: True)
            merged[quantity(self._compiled.layout, name)] = given
        warn_of_shared_activities(self._compiled.layout, (name for name, _ in values.items()))
        return Network(self._shared, merged)

    def with_integrals(self, integrals: Mapping[str, str]) -> Network:
        """A copy with a new variable for the integral of each formula from t = 0.

        Parameters
        ----------
        integrals : mapping of str to str
            A formula for each new id.

        Returns
        -------
        Network
            The new variables have rate rules, so they are among the default outputs.

        Raises
        ------
        ArgumentError
            If `integrals` does not map names to text.
        ModelError
            If an id is taken, or a formula is at fault.

        Examples
        --------
        >>> net = ks.examples.pathway().with_integrals({"AUC": "S2"})  # S2 stays at 2
        >>> print(ks.simulate(net, [0, 1, 5])["AUC"].round(6))
        [ 0.  2. 10.]
        """
        require_mapping("with_integrals", integrals, "from new ids to formulas, such as {'AUC': 'S2'}")
        known = self._compiled.layout.ids
        formulas = {
            name: parse_formula(text, known, functions=self._description.functions)
            for name, text in zip(
                listed(integrals, "with_integrals"), listed(integrals.values(), "with_integrals"), strict=True
            )
        }
        variables = tuple(Parameter(name, 0.0, listed=False) for name in formulas)
        old = self._model
        return Network(
            dataclasses.replace(
                old, parameters=old.parameters + variables, rate_rules={**old.rate_rules, **formulas}
            ),
            self._values,
        )

    def with_doses(self, table: DoseTable) -> Network:
        """A copy that receives boluses and infusions, besides any that it already does.

        Parameters
        ----------
        table : mapping, DataFrame, str or path-like
            The columns `time`, `species`, `amount` and optionally `duration`, or a CSV or .xlsx file of them. A cell
            is a number or a formula of parameters, and in a mapping one value stands for a whole column. An amount is
            an amount, whatever the species' unit. A dose with no duration, or one of 0, is a bolus.

        Returns
        -------
        Network
            A bolus is an event, and the infusions into a species `X` are the reaction `infusion_X`.

        Raises
        ------
        ArgumentError
            If a column or a cell is at fault, a time or a duration is negative or varies, or a rule sets the species.

        Examples
        --------
        >>> body = ks.Network.from_reactions({"clear": ("X ->", "k*X")}, species={"X": 0}, parameters={"k": 0, "D": 5})
        >>> net = body.with_doses({"time": [0, 2], "species": "X", "amount": ["D", 4], "duration": [0, 2]})
        >>> print(ks.simulate(net, [0, 3, 5])["X"].round(6))
        [5. 7. 9.]
        """
        doses = read_doses(table, self._shared.base.compiled)
        net = Network(dosed(self._model, doses), self._values) if doses else self
        require_fixed(net._compiled, doses)
        return net

    def with_inputs(self, inputs: Inputs, interpolation: Joining = "linear") -> Network:
        """A copy in which some species or parameters follow a measured course, a formula or a number.

        An input replaces whatever set its quantity: reactions, rules, initial assignments, events, doses and values.

        Parameters
        ----------
        inputs : mapping, DataFrame, Series, str or path-like
            For each id, a tuple `(times, values)`, a Series over time, a formula or a number. Or a table with a
            column `time` and a column for each id, or a CSV or .xlsx file of that.
        interpolation : {"linear", "step", "cubic"}, optional
            Whether samples are joined by lines, the default, each holds until the next, or they lie on a spline. The
            first and the last value hold beyond the samples. A time that comes twice is a jump.

        Returns
        -------
        Network
            Each input has an assignment rule, so it is not among the `parameters`.

        Raises
        ------
        ArgumentError
            If a name is unknown, a value is missing, the times decrease, or a spline through samples that are not
            negative falls below zero.
        ModelError
            If a formula reads its own input.

        Warns
        -----
        KinsensWarning
            If an initial assignment reads an input, and so misses its course, or the samples look like replicates.

        Examples
        --------
        >>> net = ks.examples.pathway().with_inputs({"v0": ([0, 10], [4, 8])})
        >>> print(ks.simulate(net, [5, 50], outputs=["v0", "S2"]).values[-1].round(6))  # S2 settles at v0 / 2
        [8. 4.]
        """
        courses = read_inputs(inputs, interpolation, self._shared.base.compiled)
        values = {name: value for name, value in self._values.items() if name not in courses}
        net = Network(following(self._model, courses), values) if courses else self
        require_fixed(net._compiled)
        warn_of_initial_readers(net._compiled, courses)
        return net

    def to_sbml(self, path: str | os.PathLike[str]) -> None:
        """Writes the network, with its present values, as SBML level 3 version 2, or version 1 for fast reactions.

        The file has every digit of each number, the display names and the constraints, but no units or annotations.

        Parameters
        ----------
        path : str or path-like
            The file to write or replace.

        Raises
        ------
        ArgumentError
            If the file cannot be written.
        UnsupportedError
            If valid SBML cannot say the same, as for an id that is not ASCII or `rateOf` of a rule.

        Examples
        --------
        >>> ks.examples.pathway().with_values({"k1": 7.0}).to_sbml("model.xml")
        >>> ks.load("model.xml").parameters["k1"]
        7.0
        """
        from kinsens._io._sbml_export import write_sbml

        write_sbml(self._model, self._overrides, path)

    @property
    def _model(self) -> Description:
        """The description without activities."""
        return self._shared.base.compiled.description

    @property
    def _overrides(self) -> dict[str, float]:
        """The values by the names that `with_values` takes."""
        return {self._compiled.layout.settable_name(name): value for name, value in self._values.items()}

    @functools.cached_property
    def _inputs(self) -> Floats:
        return self._compiled.inputs(self._values)

    def _origin(self) -> Origin:
        origin = self._shared.base.origin
        return dataclasses.replace(origin, values=self._overrides) if self._values else origin

    def _knowing(self, names: Iterable[object]) -> Network:
        """The same network, with inputs for the activities if one is among the names. All names keep their slots."""
        if self._compiled.layout.lacks_activities and any(map(is_activity, names)):
            return Network(self._shared.with_activities(), self._values)
        return self

    def _variant(self, key: Hashable | None, edit: Callable[[Description], Description]) -> Network:
        """The same values in an edited description, which is kept under `key` unless that is None."""
        variants = self._shared.variants
        shared = variants.get(key) or _Shared(edit(self._description))
        if key is not None:
            variants[key] = shared
        return Network(shared, self._values)

    def __getstate__(self) -> dict[str, Any]:
        return versioned({"model": self._shared.base.data, "values": self._values})

    def __setstate__(self, state: dict[str, Any]) -> None:
        restore(self, state, lambda model, values: Network.__init__(self, _Shared.from_data(model), values))

    def __repr__(self) -> str:
        name = f" {self._description.name!r}" if self._description.name else ""
        counts = (
            f"{len(self.species)} species, {len(self.reactions)} reactions, {len(self.parameters)} parameters"
        )
        return f"<Network{name}: {counts}>"


def require_network(net: object) -> None:
    if not isinstance(net, Network):
        raise ArgumentError(
            f"The first argument must be a Network, not {type(net).__name__}. Use kinsens.load(path)."
        )


def load(path: str | os.PathLike[str]) -> Network:
    """Reads a network from SBML, Antimony, a BioNetGen .net file or a COMBINE archive.

    Parameters
    ----------
    path : str or path-like
        The file, which may be gzipped. Its content tells the format, whatever its name.

    Returns
    -------
    Network
        Units become labels, and no value is converted.

    Raises
    ------
    ModelError
        If the file cannot be read, or the model contradicts itself.
    UnsupportedError
        If the model has `delay()`, random draws, an unsupported package or algebraic equations that do not determine
        their variables, or is in Antimony and that package is not installed.

    Examples
    --------
    >>> ks.examples.pathway().to_sbml("model.xml")
    >>> ks.load("model.xml").reactions
    ('J0', 'J1', 'J2')
    """
    return Network(read(path))
