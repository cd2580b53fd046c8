"""Puts a report's data and the scripts that draw it into one HTML text."""

from __future__ import annotations

import html
import json
import string
from collections.abc import Sequence
from pathlib import Path

from plotly.offline import get_plotlyjs

from kinsens._charts.draw import COLORS
from kinsens._report._blocks import Section
from kinsens._report._findings import gathered
from kinsens._report._study import Study
from kinsens._version import __version__

_FORMAT = 1


def page(study: Study, sections: Sequence[Section]) -> str:
    net, origin = study.net, study.origin
    findings, sections = gathered(study, sections)
    data = {
        "format": _FORMAT,
        "colors": COLORS,
        "time": f"time ({origin.time_unit})" if origin.time_unit else "time",
        "outputs": [name.full for name in study.names(study.outputs)],
        "first": study.first,
        "findings": findings,
        "sections": [section._asdict() for section in sections],
    }
    files = Path(__file__).parent
    return string.Template((files / "page.html").read_text(encoding="utf-8")).substitute(
        title=html.escape(origin.model_name or "Unnamed model"),
        summary=html.escape(
            f"{len(net.species):,} species, {len(net.reactions):,} reactions and {len(net.parameters):,} "
            f"parameters, from t = {study.times[0]:g} to {study.duration(study.times[-1])}."
        ),
        footer=f"kinsens {__version__}, rtol = {study.solver['rtol']:g}, model {origin.model_hash[:12]}",
        # With no "<" in it, no name can end the script element.
        data=json.dumps(data, allow_nan=False, separators=(",", ":")).replace("<", r"\u003c"),
        library=get_plotlyjs(),
        script=(files / "page.js").read_text(encoding="utf-8"),
    )
