"""Model files. Every format is read into the one description of a network."""

from ._formats import read as read
from ._sbml_export import write_sbml as write_sbml
