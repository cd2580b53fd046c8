"""A module for each tool, with `prepare(job)`. Whatever a tool compiles goes into `cache()`."""

import os
from pathlib import Path


def cache() -> Path:
    """A folder for this tool and this job, which is empty in a cold run."""
    return Path(os.environ["BENCH_CACHE"])
