"""Writes a report's files, and removes only those that an earlier rendering wrote."""

import json
from collections.abc import Mapping
from pathlib import Path

from lightseg.atomic import replacing, write_text

MANIFEST = ".files.json"


def write_folder(out: Path, files: Mapping[str, str | bytes]) -> None:
    manifest = out / MANIFEST
    earlier = set(json.loads(manifest.read_bytes())) if manifest.is_file() else set()
    # Listed before they exist, so that a killed rendering leaves no file that the next one would not know.
    write_text(manifest, json.dumps(sorted(earlier | set(files)), indent=0))
    for name, content in files.items():
        data, path = content.encode() if isinstance(content, str) else content, out / name
        if name == "index.html" or not path.is_file() or path.read_bytes() != data:
            with replacing(path) as partial:
                partial.write_bytes(data)
    for name in earlier - set(files):
        if (out / name).resolve().is_relative_to(out.resolve()):
            (out / name).unlink(missing_ok=True)
    write_text(manifest, json.dumps(sorted(files), indent=0))
