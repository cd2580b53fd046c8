"""Runs a sweep's chunks as the tasks of a Dask cluster."""

from __future__ import annotations

import contextlib
import functools
import os
import pickle
from typing import Any

import numpy as np

from kinsens._analyses.sweep.job import Block, Job, Progress, add_stats, silent
from kinsens._analyses.sweep.sinks import Address, Memory, Sink
from kinsens._base.labels import Floats
from kinsens._base.terms import term
from kinsens._errors import ArgumentError, IntegrationError, UnsupportedError

try:
    import distributed
except ImportError as missing:
    raise UnsupportedError("A cluster needs Dask: pip install 'kinsens[cluster]'.") from missing

_CONNECT_SECONDS = 10
_MESSAGE_BYTES = 2**22  # of samples; Dask warns of a graph above 10 MB


def connect(address: str) -> distributed.Client:
    """A client of the scheduler at an address such as tcp://HOST:8786."""
    try:
        return distributed.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise ArgumentError(f"Cannot reach a Dask scheduler at {address!r}: {error}.") from error


def task_slots(client: distributed.Client) -> int:
    """How many tasks the cluster can run at once; 0 while its workers wait in a queue."""
    if not isinstance(client, distributed.Client) or client.asynchronous:
        raise ArgumentError(f"client must be a synchronous dask.distributed.Client, not {client!r}.")
    if client.status != "running":
        raise ArgumentError(f"The Dask client is {client.status}. Connect a new one.")
    return sum(client.nthreads().values())


def run_on_cluster(client: distributed.Client, sink: Sink, threads: int, progress: Progress) -> None:
    """Dask runs the tasks of a worker that dies again, and gives up on those that it held too often.

    That blames the neighbours of a chunk that kills its workers too, so each gets another turn, alone.
    """
    run = functools.partial(_run_tasks, client, sink, threads, progress)
    try:
        lost = [part for part in run(sink.open_chunks()) if run([part])]
    except (distributed.CancelledError, OSError) as error:
        raise IntegrationError(f"The cluster stopped before the sweep ended: {error}") from error
    if lost:
        raise IntegrationError(
            f"Workers kept dying under {len(lost)} of the chunks, whose samples have not run; the others are "
            f"kept. Give the workers more memory or time, or use a smaller {term('chunk')}."
        )


def _run_tasks(
    client: distributed.Client, sink: Sink, threads: int, progress: Progress, parts: list[slice]
) -> list[slice]:
    """Runs a task for each chunk, and returns the chunks that Dask gave up on."""
    if not parts:
        return []
    # A task, unlike scattered data, needs no worker to be there yet, and outlives them all.
    job = client.submit(pickle.loads, pickle.dumps(sink.job), pure=False)
    lanes = sink.job.lanes
    samples = [
        sink.table.values[part.start // lanes * lanes : -(-part.stop // lanes) * lanes] for part in parts
    ]
    work = functools.partial(_run_chunk, store=sink.address, threads=threads)
    batch = max(2, _MESSAGE_BYTES // samples[0].nbytes)
    futures = client.map(work, [job] * len(parts), samples, parts, pure=False, batch_size=batch)
    tasks, lost = dict(zip(futures, parts, strict=True)), []
    try:
        for task in distributed.as_completed(tasks, loop=client.loop):
            try:
                stats, block = task.result()
            except distributed.KilledWorker:
                lost.append(tasks[task])
            else:
                if isinstance(sink, Memory):
                    sink.put(tasks[task], block)
                add_stats(sink.stats, stats)
                progress(stats["computed"])
            del tasks[task]
            task.release()
    finally:
        # All in one message: withdrawn one by one, each would make room for the next to start.
        with contextlib.suppress(OSError):
            if client.status == "running":
                client.cancel([job, *tasks])
    return lost


def _run_chunk(
    job: Job, samples: Floats, part: slice, store: Address | None, threads: int
) -> tuple[dict[str, Any], Block]:
    """The stats, with the results unless they went to the store. `samples` has the chunk's whole batches."""
    rows = np.arange(part.stop - part.start) + part.start % job.lanes
    block = job.new_block(len(rows))
    if store is None:
        return job.run(samples, rows, block, threads, silent), block
    from kinsens._analyses.sweep.store import Chunks

    path, identity = store
    if not os.path.isdir(path):
        raise ArgumentError(f"A worker cannot see '{path}'. Keep the store on a file system that all share.")
    chunks = Chunks(job, path, identity)
    chunks.read(part, block)
    stats = job.run(samples, rows, block, threads, silent)
    if stats["computed"]:
        chunks.write(part, block)
    return stats, {}
