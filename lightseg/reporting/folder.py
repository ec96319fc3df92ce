"""Writes a report's files, and removes only those that an earlier rendering wrote."""

import json
from collections.abc import Iterator, Mapping
from pathlib import Path

from lightseg.atomic import replacing, write_text

MANIFEST = ".files.json"

Content = str | bytes | Iterator[str]  # the last for a file too large to hold


def write_folder(out: Path, files: Mapping[str, Content], within: str = "") -> None:
    """Earlier files whose names start with `within` are removed unless they are among `files`."""
    manifest = out / MANIFEST
    known = set(files) | set(json.loads(manifest.read_bytes()) if manifest.is_file() else ())
    # Listed before they exist, so that a killed rendering leaves no file that the next one would not know.
    write_text(manifest, json.dumps(sorted(known), indent=0))
    for name, content in files.items():
        with replacing(out / name) as partial, partial.open("wb") as stream:
            for piece in [content] if isinstance(content, str | bytes) else content:
                stream.write(piece.encode() if isinstance(piece, str) else piece)
    stale = {name for name in known - set(files) if name.startswith(within)}
    for name in stale:
        if (out / name).resolve().is_relative_to(out.resolve()):
            (out / name).unlink(missing_ok=True)
    write_text(manifest, json.dumps(sorted(known - stale), indent=0))
