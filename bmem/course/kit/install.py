"""Replace a folder's generated files, and lose none that somebody added or edited."""

from __future__ import annotations

import hashlib
import json
import shutil
from itertools import count
from pathlib import Path

MANIFEST = ".written.json"


def _digests(folder: Path) -> dict[str, str]:
    files = (path for path in folder.rglob("*") if path.is_file())
    return {
        path.relative_to(folder).as_posix(): hashlib.sha256(path.read_bytes()).hexdigest() for path in files
    }


def install(fresh: Path, folder: Path) -> None:
    """An edited file that stands in a new one's way moves to `kept-1`, or to the next such folder."""
    folder.mkdir(parents=True, exist_ok=True)
    manifest, new = folder / MANIFEST, _digests(fresh)
    ours = json.loads(manifest.read_text(encoding="utf-8"))["files"] if manifest.exists() else {}
    kept = next(path for number in count(1) if not (path := folder / f"kept-{number}").exists())
    for name, digest in _digests(folder).items():
        if digest in (ours.get(name), new.get(name)):
            (folder / name).unlink()
        elif name in new:
            (kept / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).rename(kept / name)
    shutil.copytree(fresh, folder, dirs_exist_ok=True)
    manifest.write_text(json.dumps({"format": 1, "files": new}), encoding="utf-8")
