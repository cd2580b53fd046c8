"""From a file to one flat libSBML document."""

from __future__ import annotations

from typing import Any

import libsbml

from .._errors import ModelError, UnsupportedError
from ._source import Source
from ._xml import clean_xml


def read_document(source: Source) -> Any:
    xml = clean_xml(source.data)
    document = libsbml.readSBMLFromString(xml.text)
    if document.getModel() is None:
        raise ModelError("The file holds no model.")
    if document.getPlugin("comp"):
        raise UnsupportedError("The SBML package 'comp' is not supported.")
    return document
