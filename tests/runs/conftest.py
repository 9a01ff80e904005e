import json
from pathlib import Path

import pytest

from bmem.cli import main

MOCK = Path(__file__).with_name("mock.md")


@pytest.fixture
def run(tmp_path, capfd):
    """`bmem run` into the folder `out`: its exit status, its records and its messages."""

    def run(*arguments, experiment=MOCK):
        jobs = [] if "--scheduler" in arguments else ["--jobs", "1"]
        code = main(["run", str(experiment), "--out", str(tmp_path / "out"), "--json", *jobs, *arguments])
        out, err = capfd.readouterr()
        return code, json.loads(out) if out else None, err

    return run
