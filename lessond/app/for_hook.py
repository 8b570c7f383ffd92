"""Writing the files that the hook reads. `hook/prepared.py` lists them."""

import json
from collections.abc import Mapping
from contextlib import suppress

from lessond.app import App
from lessond.hook import prepared
from lessond.store.own_files import write_privately


def prepare(app: App, name: str, content: Mapping[str, object]) -> None:
    """Replace one of the files in a single step, unless it is up to date."""
    path, data = app.folders.data / prepared.FOLDER / name, json.dumps(content, sort_keys=True)
    with suppress(FileNotFoundError):
        if path.read_bytes() == data.encode():
            return
    path.parent.mkdir(mode=0o700, exist_ok=True)
    write_privately(path, data.encode())
