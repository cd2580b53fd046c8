"""Tells a file's format from what it holds."""

from __future__ import annotations

import os
import re

from kinsens._base.labels import quoted
from kinsens._errors import ArgumentError, KinsensError, ModelError
from kinsens._io._source import NOT_DECODED, WEB_PAGE, Source, read_source
from kinsens._model.description import Description

_NET_BLOCK = re.compile(r"^[ \t]*begin[ \t]+(parameters|species|reactions|model)\b", re.I | re.M)


def read(path: str | os.PathLike[str]) -> Description:
    """Reads SBML, Antimony, a BioNetGen network or a COMBINE archive, gzipped or not."""
    if not isinstance(path, str | os.PathLike):
        raise ArgumentError(f"A model is loaded from the path of its file, not from a {type(path).__name__}.")
    shown = os.fsdecode(path)
    if "\n" in shown or "\0" in shown or "://" in shown:
        raise ArgumentError(
            "A model is loaded from the path of its file. Save the text, or the URL, to a file."
        )
    try:
        return _describe(read_source(os.path.expanduser(shown)))
    except KinsensError as error:
        raise type(error)(f"{shown}: {error}") from None


def _describe(source: Source) -> Description:
    if source.data.startswith((b"PK\x03\x04", b"PK\x05\x06")):
        from kinsens._io._archive import archived_model

        source = archived_model(source)
    _refuse_look_alikes(source)
    if source.is_xml:
        from kinsens._io._sbml import read_sbml

        return read_sbml(source)[0]
    text = source.text()
    if not text or text.isspace():
        raise ModelError("The file is empty.")
    if "\0" in text:
        raise ModelError(
            "The file is binary, or UTF-16 with no byte order mark. Save a model's text as UTF-8."
        )
    if _NET_BLOCK.search(text):
        from kinsens._io._net import read_net

        return _legible(read_net(source))
    from kinsens._io._antimony import read_antimony

    return _legible(read_antimony(source))


def _refuse_look_alikes(source: Source) -> None:
    """What a download or an editor leaves under a model's name."""
    if source.xml_root in WEB_PAGE:
        raise ModelError(
            "The file is a web page, not a model. Download the model itself, by the page's link for the raw file."
        )
    if source.data.startswith(b"version https://git-lfs"):
        raise ModelError("The file is a Git LFS pointer, not a model. Fetch the model with: git lfs pull")
    if source.data.startswith(b"{\\rtf"):
        raise ModelError("The file is rich text (RTF). Save it as plain text.")


def _legible(description: Description) -> Description:
    """The bytes of a file do not tell which code page they are in, and a guess would garble the label."""
    for owner, name in [
        ("the model", description.name),
        *((repr(x.id), x.name) for x in description.entries()),
    ]:
        if NOT_DECODED in name:
            raise ModelError(
                f"The display name of {owner}, {quoted(name)}, is not in UTF-8. Save the file as UTF-8."
            )
    return description
