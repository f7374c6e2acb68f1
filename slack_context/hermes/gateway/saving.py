"""Saves files in Hermes's own caches, which it cleans, and mounts in its sandboxes."""

import tempfile
from pathlib import Path

from ... import Media
from ...recent import Recent
from . import seams
from .host import active_home

_paths_on_host = Recent[str, str](1_000)


def save(media: Media) -> str:
    """Save a file, and return the path by which the agent's tools can open it."""
    if media.is_image:
        cached = seams.IMAGE_CACHE.call(media.data, "." + media.mime_type.removeprefix("image/"))
    else:
        cached = seams.DOCUMENT_CACHE.call(media.data, media.name)
    path = str(cached or _save_without_hermes(media))
    # Before 0.18, the tool that looks at images takes no path from inside a sandbox.
    if media.is_image and not seams.HOST_PATH.find():
        return path
    in_sandbox = str(seams.SANDBOX_PATH.call(path) or path)
    _paths_on_host[in_sandbox] = path
    return in_sandbox


def on_host(path: str) -> str:
    """Where the gateway itself finds a file for which `save` has just returned `path`."""
    return _paths_on_host.get(path, path)


def _save_without_hermes(media: Media) -> str:
    folder = active_home() / "cache" / ("images" if media.is_image else "documents")
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.NamedTemporaryFile(dir=folder, suffix=f"_{Path(media.name).name}", delete=False) as file:
        file.write(media.data)
    return file.name
