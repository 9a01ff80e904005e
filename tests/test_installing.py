"""What a clone, the conda route and a damaged MuJoCo meet."""

import os
import subprocess
import sys
from pathlib import Path

import yaml

ROOT = Path(__file__).parents[1]


def test_paths_leave_room_for_a_windows_clone():
    """Windows allows 260 characters, of which pip's build folder takes up to about 150."""
    folders = ("bmem", "book", "notebooks", "tests")
    files = [path for folder in folders for path in (ROOT / folder).rglob("*") if path.suffix != ".pyc"]
    assert max(len(str(path.relative_to(ROOT))) for path in files) <= 110


def test_the_conda_route_follows_the_lock():
    *packages, pip = yaml.safe_load((ROOT / "environment.yml").read_text(encoding="utf-8"))["dependencies"]
    lock = (ROOT / "requirements.lock").read_text(encoding="utf-8").splitlines()
    assert "--constraint requirements.lock" in pip["pip"]
    pinned = [
        each.replace("pytorch-cpu", "torch") for each in packages if not each.startswith(("python=", "pip"))
    ]
    assert set(pinned) <= set(lock)


def test_a_mujoco_that_another_has_overwritten_is_refused_with_its_cure(tmp_path):
    (tmp_path / "mujoco").mkdir()
    (tmp_path / "mujoco/__init__.py").write_text("raise OSError('libmujoco.so.3.3.7: no such file')", "utf-8")
    environment = os.environ | {"BMEM_CACHE": str(tmp_path)}
    command = [sys.executable, "-m", "bmem", "claims", "arm-requirements"]
    done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, encoding="utf-8")
    assert done.returncode == 0 and "not run: 1" in done.stdout
    assert "libmujoco.so.3.3.7" in done.stderr and "pip uninstall mujoco mujoco-core" in done.stderr
