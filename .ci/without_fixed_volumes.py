"""Unpacks the BioNetGen cases, less two columns of coefficients: without_fixed_volumes.py ARCHIVE FOLDER.

Those are by a compartment's volume, and come from a simulator that keeps the volume in the rates fixed.
BioNetGen itself, given another volume, writes other rates. tests/test_net_volumes.py checks the derivatives.
"""

import json
import shutil
import sys
from pathlib import Path

archive, folder = sys.argv[1:]
shutil.unpack_archive(archive, folder)
for name, volume in (("catalysis", "volC"), ("energy_example1", "rad_cell")):
    path = Path(folder, f"{name}.json")
    case = json.loads(path.read_text())
    column = case["wrt"].index(volume)
    for row in (case["wrt"], case["nominal"], *(row for rows in case["coefficients"] for row in rows)):
        del row[column]
    path.write_text(json.dumps(case))
