"""A sweep's results in a Zarr store.

Every array is cut into the same chunks of samples, a file each, and Zarr replaces a file in one step. A chunk's
status is written after its numbers. So writers need no lock, and after a kill the status says what is there.
"""

from __future__ import annotations

import concurrent.futures
import contextlib
import dataclasses
import json
import os
import warnings
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from kinsens._analyses.sweep.folder import FORMAT_VERSION, LEFT_ALONE, Folder
from kinsens._analyses.sweep.identity import digest, identity
from kinsens._analyses.sweep.job import FAILED, NOT_RUN, Block, Job, Progress, add_stats, rows
from kinsens._analyses.sweep.sinks import Address, Sink, sample_bytes
from kinsens._base.files import SCRATCH_PREFIX, local_path, require_unprotected, scratch_folder, writing
from kinsens._base.spreadsheet import Table
from kinsens._base.terms import term
from kinsens._errors import ArgumentError, KinsensError
from kinsens._model.origin import fixed_volume_fingerprints, format_1_fingerprints
from kinsens._version import __version__

# isort: split
import zarr  # after `folder`, which says how to install it
from zarr.codecs import ZstdCodec

_COMPRESSOR = ZstdCodec(checksum=True)
_LITTER = (SCRATCH_PREFIX, ".DS_Store", "desktop.ini", "Thumbs.db")  # in a folder that looks empty
_SINGLY = {"batch": digest(1)}  # as is a store that does not say
_RUNS_PER_THREAD = 16  # between two points at which the threads wait for each other
_ROUND_BYTES = 2**28


class Chunks:
    """Reads and writes the chunks of a store that belongs to the sweep with this `identity`."""

    def __init__(self, job: Job, path: str, identity: dict[str, str]) -> None:
        self.job, self.path = job, path
        self.folder = Folder(path)
        version, found = self.folder.version, _SINGLY | self.folder.identity
        if version < 3 and str(found.get("model")) in map(digest, _earlier_fingerprints(job, version)):
            found["model"] = identity["model"]
        differing = [term(name) for name in identity if found.get(name) != identity[name]]
        if ("changes" in found) != ("changes" in identity):
            differing = [term("start")]
        if differing:
            raise ArgumentError(
                f"'{path}' holds a sweep that differs in its {' and '.join(differing)}. {LEFT_ALONE}."
            )
        with self.using():
            group: Any = zarr.open_group(self.folder, mode="r+", zarr_format=3)
            # A chunk of nothing but NaN is written too, so that a missing file means damage.
            self.arrays = {
                name: group[name].with_config({"write_empty_chunks": True})
                for name in (*job.dimensions, "messages", "status")
                if name != "resolution" or version >= 3 or name in group
            }

    @contextlib.contextmanager
    def using(self) -> Iterator[None]:
        try:
            yield
        except KinsensError:
            raise
        except OSError as error:
            raise ArgumentError(
                f"Cannot use the store '{self.path}': {error.strerror or error}. Mend that, and resume."
            ) from error
        except (KeyError, TypeError, ValueError, RuntimeError) as error:
            raise ArgumentError(f"The store '{self.path}' is damaged: {error!r}. Delete it.") from error

    def holding(self, status: np.ndarray[Any, Any]) -> list[str]:
        """The arrays that have a file for a chunk with this status, in the order of writing."""
        return [name for name in self.arrays if name != "messages" or (status == FAILED).any()]

    def read(self, part: slice, into: Block) -> None:
        """Leaves `into` as it is if none of the samples has run."""
        with self.using():
            if (status := self.arrays["status"][part]).any():
                for name in self.holding(status):
                    into[name][:] = self.arrays[name][part]

    def write(self, part: slice, block: Block) -> None:
        with self.using():
            for name in self.holding(block["status"]):
                self.arrays[name][part] = block[name]


class Store(Sink):
    def __init__(self, job: Job, table: Table, chunk: int, path: str | os.PathLike[str]) -> None:
        if not isinstance(path, str | os.PathLike) or "://" in str(path) or not str(path):
            raise ArgumentError(f"{term('store')} must be the path of a folder, not {path!r}.")
        self.path = os.path.realpath(local_path(path))
        is_new = _is_vacant(self.path)
        if not is_new and (_SINGLY | Folder(self.path).identity)["batch"] == _SINGLY["batch"]:
            job = dataclasses.replace(job, batch=1)  # so that its numbers do not depend on the interruption
        super().__init__(job, table, chunk)
        samples = (job.swept, table.row_labels, table.values)
        options: dict[str, Any] = job.options._asdict() | {
            "batch": job.batch,
            "changes": self.stats.get("changes"),
        }
        digests = identity(job.net._origin(), *samples, job.times, job.kind, job.wrt, job.outputs, **options)
        self.address: Address = Address(self.path, digests)
        if is_new:
            with writing(self.path), _filling(Path(self.path)) as scratch:
                self._create(scratch)
        self._chunks = Chunks(job, *self.address)
        self.chunk = self._chunks.folder.chunk
        with self._chunks.using():
            self._require_shapes()
            self.status = self._chunks.arrays["status"][:]
            if not is_new:
                self._require_chunks()
                self._restore_axes()
            if self.open_chunks():
                self._require_writable()
                if "resolution" in job.dimensions.keys() - self._chunks.arrays.keys():
                    self._add_resolution()

    def _add_resolution(self) -> None:
        """To a store of an earlier format. It reads as zero for the samples that are there."""
        sizes = {"sample": len(self.status)} | self.job.dimensions["resolution"]
        group = zarr.open_group(Path(self.path), mode="r+", use_consolidated=False)
        _add_array(group, "resolution", sizes, self.chunk, float, 0.0)
        _consolidate(Path(self.path))
        self._chunks = Chunks(self.job, *self.address)

    def _require_shapes(self) -> None:
        for name, array in self._chunks.arrays.items():
            shape = (len(self.table.values), *self.job.dimensions.get(name, {}).values())
            if (array.shape, array.chunks) != (shape, (self.chunk, *(max(size, 1) for size in shape[1:]))):
                raise ValueError(f"{name} has the shape {array.shape}, in chunks of {array.chunks}")

    def _require_chunks(self) -> None:
        files = []
        for index in np.unique(np.flatnonzero(self.status) // self.chunk).tolist():
            for name in self._chunks.holding(self.status[index * self.chunk : (index + 1) * self.chunk]):
                array = self._chunks.arrays[name]
                if array.size and name != "status":
                    key = array.metadata.encode_chunk_key((index, *[0] * (array.ndim - 1)))
                    files.append((name, index, f"{name}/{key}"))
        self._chunks.folder.require_whole(files)

    def _require_writable(self) -> None:
        root = Path(self.path)
        with scratch_folder(root):
            for name in self._chunks.arrays:
                for folder in filter(Path.exists, (root / name, root / name / "c")):
                    require_unprotected(folder)

    def _axes(self) -> Iterator[tuple[str, np.ndarray[Any, Any], tuple[str, ...]]]:
        """The arrays that tell other programs what was swept, each with its dimensions."""
        job, table = self.job, self.table
        yield "samples", table.values, ("sample", "swept")
        if table.row_labels is not None:
            yield "labels", np.array(table.row_labels, object), ("sample",)
        yield "time", job.times, ("time",)
        axes = {"output": job.outputs, "swept": job.swept}
        for name, labels in (axes if job.kind == "simulation" else axes | {"wrt": job.wrt}).items():
            yield name, np.array(labels, object), (name,)

    def _restore_axes(self) -> None:
        """Writes those again that are damaged."""
        group: Any = zarr.open_group(Path(self.path), mode="r+", zarr_format=3)
        for name, data, _ in self._axes():
            with contextlib.suppress(ValueError, RuntimeError, MemoryError, OverflowError, SystemError):
                if np.array_equal(group[name][:].astype(data.dtype), data, equal_nan=data.dtype == float):
                    continue
            require_unprotected(Path(self.path))
            group[name][:] = data

    def _create(self, folder: Path) -> None:
        job, table, origin = self.job, self.table, self.job.net._origin()
        attributes = {
            "kinsens_format": FORMAT_VERSION,
            "kinsens_version": __version__,
            "kinsens_sweep": json.dumps(self.address.identity),
            "model_name": origin.model_name,
            "kind": job.kind,
        }
        group = zarr.create_group(folder, zarr_format=3, attributes=attributes)
        samples = {"sample": len(table.values)}
        for name, sizes in job.dimensions.items():
            _add_array(group, name, samples | sizes, self.chunk, float, np.nan)
        _add_array(group, "status", samples, self.chunk, np.int8, NOT_RUN)
        _add_array(group, "messages", samples, self.chunk, str, "")
        for name, data, dimensions in self._axes():
            dtype: Any = str if data.dtype == object else float
            group.create_array(
                name,
                shape=data.shape,
                chunks=tuple(max(1, min(size, 2**16)) for size in data.shape),
                dtype=dtype,
                compressors=_COMPRESSOR,
                dimension_names=dimensions,
            )[:] = data
        _consolidate(folder)

    def run_here(self, threads: int, progress: Progress) -> None:
        """All threads work on some chunks, while one more writes those before them."""
        fewest = threads * self.job.lanes
        wanted = min(_RUNS_PER_THREAD * fewest, max(fewest, _ROUND_BYTES // sample_bytes(self.job)))
        parts, step = self.open_chunks(), -(-wanted // self.chunk)
        with concurrent.futures.ThreadPoolExecutor(1) as writer:
            written = writer.submit(lambda: None)
            for first in range(0, len(parts), step):
                chunks = parts[first : first + step]
                samples = np.concatenate([np.arange(part.start, part.stop) for part in chunks])
                block = self.job.new_block(len(samples))
                for part, view in self._views(chunks, block):
                    if self.status[part].any():
                        self._chunks.read(part, view)
                try:
                    add_stats(self.stats, self.job.run(self.table.values, samples, block, threads, progress))
                finally:  # after Ctrl-C too
                    before, written = written, writer.submit(self._write, chunks, block)
                    before.result()
            written.result()

    def _views(self, chunks: Sequence[slice], block: Block) -> Iterator[tuple[slice, Block]]:
        for index, part in enumerate(chunks):  # only the last chunk can be short
            yield part, rows(block, slice(index * self.chunk, (index + 1) * self.chunk))

    def _write(self, chunks: Sequence[slice], block: Block) -> None:
        for part, view in self._views(chunks, block):
            if (view["status"] != self.status[part]).any():
                self._chunks.write(part, view)

    def _fields(self) -> dict[str, Any]:
        with self._chunks.using():
            status = self._chunks.arrays["status"][:]
            messages = np.full(len(status), "", object)
            if (failed := np.flatnonzero(status == FAILED)).size:
                messages[failed] = self._chunks.arrays["messages"][failed]
            group = self._chunks.folder.arrays_of(status)
            numbers = {name: group[name] for name in self.job.dimensions if name in self._chunks.arrays}
        return numbers | {"status": status, "messages": tuple(messages), "store": self.path}


def _earlier_fingerprints(job: Job, version: int) -> list[str]:
    model = job.net._model
    earlier = fixed_volume_fingerprints(model, [*job.swept, *job.wrt, *job.net._values])
    return earlier + (format_1_fingerprints(model) if version == 1 else [])


def _add_array(group: Any, name: str, sizes: dict[str, int], chunk: int, dtype: Any, fill: object) -> None:
    """An empty one, with a file for each chunk of samples."""
    chunks = tuple(chunk if key == "sample" else max(size, 1) for key, size in sizes.items())
    shape, names = tuple(sizes.values()), tuple(sizes)
    group.create_array(
        name,
        shape=shape,
        chunks=chunks,
        dtype=dtype,
        fill_value=fill,
        compressors=_COMPRESSOR,
        dimension_names=names,
        overwrite=True,
    )


def _consolidate(folder: Path) -> None:
    """xarray looks for consolidated metadata first, and warns if there is none."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Consolidated metadata")
        zarr.consolidate_metadata(folder)


def _is_vacant(path: str) -> bool:
    try:
        return not os.path.lexists(path) or all(name.startswith(_LITTER) for name in os.listdir(path))
    except OSError as error:
        raise ArgumentError(f"Cannot keep a store in '{path}': {error.strerror}.") from error


@contextlib.contextmanager
def _filling(folder: Path) -> Iterator[Path]:
    """Yields a scratch folder, whose content moves into `folder` if the block ends well.

    A folder that is there stays itself: it may be a mount, be shared with a group, or be the working directory.
    """
    if not folder.exists():
        with scratch_folder(folder.parent) as parent:
            yield parent / folder.name
            (parent / folder.name).rename(folder)
        return
    with scratch_folder(folder) as scratch:
        yield scratch
        for entry in sorted(scratch.iterdir()):  # zarr.json, which makes it a store, comes last
            entry.rename(folder / entry.name)
