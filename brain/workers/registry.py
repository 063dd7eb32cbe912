"""The one table of workers."""

from importlib import import_module

from brain.folder import BrainFolder
from brain.workers.base import Worker

# Each is imported only when it is started, so that a process loads no more than its own worker needs.
_CLASSES = {
    "hearing": "HearingWorker",
    "sight": "SightWorker",
    "touch": "TouchWorker",
    "concepts": "ConceptsWorker",
    "associator": "AssociatorWorker",
}
WORKER_NAMES = tuple(_CLASSES)


def start_worker(name: str, folder: BrainFolder, *, learning: bool) -> Worker:
    """Load a worker's store and compile its kernels. Without `learning`, it writes nothing."""
    worker: Worker = getattr(import_module(f"brain.workers.{name}"), _CLASSES[name])(
        folder, learning=learning
    )
    return worker
