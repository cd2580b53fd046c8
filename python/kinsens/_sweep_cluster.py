"""Runs a sweep's chunks as the tasks of a Dask cluster."""

from __future__ import annotations

import contextlib
import os
import pickle
from typing import Any

from ._errors import ArgumentError, IntegrationError, UnsupportedError
from ._result import Floats
from ._sweep_job import Block, Job, Progress, add_stats, silent
from ._sweep_sinks import Address, Memory, Sink

try:
    import distributed
except ImportError as missing:
    raise UnsupportedError("A cluster needs Dask: pip install 'kinsens[cluster]'.") from missing

_CONNECT_SECONDS = 10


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
    """Dask runs the tasks of a worker that dies again, and gives up on one that keeps killing its workers."""
    # A task, unlike scattered data, needs no worker to be there yet, and outlives them all.
    job = client.submit(pickle.loads, pickle.dumps(sink.job), pure=False)
    store = sink.address
    tasks: dict[distributed.Future[Any], slice] = {}
    lost = 0
    try:
        for part in sink.open_chunks():
            tasks[
                client.submit(_run_chunk, job, sink.table.values[part], part, store, threads, pure=False)
            ] = part
        for task in distributed.as_completed(tasks, loop=client.loop):
            part = tasks[task]
            try:
                stats, block = task.result()
            except distributed.KilledWorker:
                lost += 1
            else:
                if isinstance(sink, Memory):
                    sink.put(part, block)
                add_stats(sink.stats, stats)
                progress(stats["computed"])
            del tasks[task]
            task.release()
    except (distributed.CancelledError, OSError) as error:
        raise IntegrationError(f"The cluster stopped before the sweep ended: {error}") from error
    finally:
        # All in one message: withdrawn one by one, each would make room for the next to start.
        with contextlib.suppress(OSError):
            if client.status == "running":
                client.cancel([job, *tasks])
    if lost:
        raise IntegrationError(
            f"Workers kept dying under {lost} of the chunks, whose samples have not run; the others are kept. "
            "Give the workers more memory or time, or use a smaller chunk."
        )


def _run_chunk(
    job: Job, samples: Floats, part: slice, store: Address | None, threads: int
) -> tuple[dict[str, Any], Block]:
    """The stats, with the results unless they went to the store."""
    block = job.new_block(len(samples), "Use a smaller chunk")
    if store is None:
        return job.run(samples, block, threads, silent), block
    from ._sweep_store import Chunks

    path, identity = store
    if not os.path.isdir(path):
        raise ArgumentError(f"A worker cannot see '{path}'. Keep the store on a file system that all share.")
    chunks = Chunks(job, path, identity)
    chunks.read(part, block)
    stats = job.run(samples, block, threads, silent)
    if stats["computed"]:
        chunks.write(part, block)
    return stats, {}
