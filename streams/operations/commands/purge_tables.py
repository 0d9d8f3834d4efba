"""Getting purged text out of the files of the workers' local tables, on this machine."""

import shutil
from pathlib import Path
from time import monotonic, sleep

from streams.state import TABLE, EraseRequest, try_lock

_POLL_S = 0.1


def erase(state_dir: Path, wait_s: float) -> list[str]:
    """A running worker rewrites its table when asked. Returns the tables that may still hold the text."""
    waiting, failed = sorted(table.parent for table in state_dir.glob(f"worker-*/{TABLE}")), []
    asked, deadline_s = set[Path](), monotonic() + wait_s
    while True:
        for folder in list(waiting):
            try:
                if _delete_if_stopped(folder) or (folder in asked and not EraseRequest(folder).is_open()):
                    waiting.remove(folder)
                elif folder not in asked:
                    EraseRequest(folder).make()
                    asked.add(folder)
            except OSError:
                waiting.remove(folder)
                failed.append(folder)
        if not waiting or monotonic() >= deadline_s:
            return [str(folder / TABLE) for folder in (*failed, *waiting)]
        sleep(_POLL_S)


def _delete_if_stopped(folder: Path) -> bool:
    """The table is only a copy of the changelog, and the next worker to use the folder reads it again."""
    if (lock := try_lock(folder)) is None:
        return False
    with lock:
        shutil.rmtree(folder / TABLE)
    return True
