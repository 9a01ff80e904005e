"""The Python behind live cells, run natively."""

import io
import shutil
from concurrent.futures import ThreadPoolExecutor
from http.server import ThreadingHTTPServer
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

import numpy as np
import pytest
import scipy.special
from sphinx.application import Sphinx
from sphinx.util.docutils import docutils_namespace

from bmem.cli import main
from bmem.course.live import special
from bmem.course.live.needs import lacks, needed
from bmem.course.live.playground import Playground
from bmem.course.live.session import Session

ROOT = Path(__file__).parents[2]


def run(session, *sources):
    return session.run([{"source": source} for source in sources])


def last(results):
    [output] = list(results.values())[-1]
    return output.get("text") or output["error"]


@pytest.mark.parametrize(
    ("sources", "expected"),
    [
        (["a = 1", "b = 2", "a"], [0]),
        (["a = 1", "a = 2", "a"], [1]),
        (["a = 1", "a = a + 1", "a"], [0, 1]),
        (["a = []", "a.append(1)", "len(a)", "a"], [0, 1]),
        (["a = {}", "a[1] = 2", "a"], [0, 1]),
        (["def f(): return b", "b = 1", "c = 2", "f()"], [0, 1]),
        (["def f(): return g()", "def g(): return b", "b = 1", "f()"], [0, 1, 2]),
        (["r = default_rng(0)", "def f(): return r.random()", "x = f()", "f()"], [0, 1, 2]),
        (["t = 5", "[t for t in range(3)]"], []),
        (["t = 5", "[t for t in range(3)], t"], [0]),
        (["a = [1]", "for a in a: pass"], [0]),
        (["def f(:", "f()"], [0]),
    ],
)
def test_a_cell_needs_the_cells_that_make_its_names(sources, expected):
    assert list(needed(sources)) == expected


def test_only_cells_that_use_what_is_absent_are_left_out():
    sources = [
        "import torch\nimport bmem",
        "bmem.certify",
        "x = torch.ones(1)",
        "x",
        "bmem.tasks.arm.task_a()",
    ]
    assert lacks(sources) == ["", "", "torch", "torch", "MuJoCo"]
    assert "This needs torch" in last(run(Session(), *sources[:4]))


def test_earlier_cells_run_again_only_when_they_must():
    session = Session()
    assert list(run(session, "a = 1", "b = a + 1", "b")) == [0, 1, 2]
    assert list(run(session, "a = 1", "b = a + 1", "b")) == [2]
    assert last(run(session, "a = 5", "b = a + 1", "b")) == "6"
    run(session, "a = 5", "b = a + 1", "b", "a = b = 0")
    assert last(run(session, "a = 5", "b = a + 2", "b")) == "7"
    assert [last(run(session, "c = [1]", "c.append(2)\nc")) for _ in range(2)] == ["[1, 2]"] * 2


def test_a_name_that_the_reader_removed_is_gone():
    session = Session()
    run(session, "a = 1", "a")
    assert "NameError" in last(run(session, "b = 1", "a"))


def test_any_order_of_running_gives_what_a_fresh_notebook_gives():
    random = np.random.default_rng(0)
    forms = ["{0} = [{n}]", "{0} = [*{1}, {n}]", "{0}.append({n})", "{0} = [{n}]\n{1} = {2} + [0]"]

    def cell():
        return random.choice(forms).format(*random.choice(list("abc"), 3), n=random.integers(99))

    for _ in range(40):
        session, sources = Session(), ["a, b, c = [], [], []", *(cell() for _ in range(6))]
        for upto in random.integers(1, len(sources), 8):
            sources[random.integers(1, len(sources))] = cell()
            names, shown = {}, random.choice(list("abc"))
            exec("\n".join(sources[: upto + 1]), names)
            found = run(session, *sources[:upto], f"{sources[upto]}\nprint({shown})")
            assert last(found) == f"{names[shown]}\n"


def test_the_readers_answer_is_not_replaced_by_the_books():
    cells = [{"source": "f = 1"}, {"source": "f = 2", "solution": True}, {"source": "f"}]
    assert last(Session().run(cells)) == "2"
    cells[0]["edited"] = True
    assert last(Session().run(cells)) == "1"


def test_faults_are_short_and_end_nothing():
    session = Session()
    assert list(run(session, "a = 1 / 0", "a")) == [0]
    assert last(run(session, "raise SystemExit(3)")).endswith("SystemExit: 3")
    assert len(last(run(session, "def f(): f()\nf()")).splitlines()) == 5
    assert len(last(run(session, "for i in range(10**5): print(i)"))) < 21_000


def test_the_playground_says_what_is_wrong():
    playground = Playground()
    assert playground.timeline("cue A 2, distract 4, decide A")["status"] == "exact"
    assert playground.certificate.column("lower").tolist() == [0, 1, 1]
    assert "before any cue" in playground.timeline("decide A")["error"]
    assert playground.pictures() == {}
    assert "end the code with a Task" in playground.python("3")["error"]
    assert "log.csv" in playground.log("log.csv", b"\0\1", {})["error"]
    data = b"run,saw,did\n" + b"1,a,w\n1,-,a\n2,b,w\n2,-,b\n"
    options = {"episode": "run", "step": "", "observation": "saw", "action": "did", "whole": True}
    assert playground.log("log.csv", data, options)["status"] == "exact"


@pytest.mark.parametrize("freedom", [1, 2, 3, 10, 101, 5000])
def test_the_stand_ins_agree_with_scipy(freedom):
    statistics = freedom * np.array([0, 0.01, 0.9, 1, 1.2, 30])
    assert special.chdtrc(freedom, statistics) == pytest.approx(scipy.special.chdtrc(freedom, statistics))
    for tail in (1e-6, 0.025, 0.5):
        assert special.chdtri(freedom, tail) == pytest.approx(scipy.special.chdtri(freedom, tail))
    counts = np.array([0.0, freedom])
    assert special.xlogy(counts, counts / 7) == pytest.approx(scipy.special.xlogy(counts, counts / 7))


@pytest.mark.parametrize("in_ci", [False, True])
def test_without_npm_the_book_builds_but_not_in_ci(tmp_path, monkeypatch, in_ci):
    monkeypatch.syspath_prepend(ROOT / "book" / "_ext")
    monkeypatch.setattr(shutil, "which", lambda name: None)
    monkeypatch.setenv("CI", "true" * in_ci)
    (tmp_path / "book" / "_live").mkdir(parents=True)
    (tmp_path / "index.rst").write_text("Title\n=====\n", encoding="utf-8")
    said, warned, out = io.StringIO(), io.StringIO(), tmp_path / "_build"
    with docutils_namespace():
        settings = {"extensions": ["live_cells"]}
        Sphinx(tmp_path, None, out / "html", out / "trees", "html", settings, said, warned).build()
    line = "Live cells and the playground are left out: npm is not installed."
    assert (said.getvalue().count(line), warned.getvalue().count(line)) == (not in_ci, in_ci)
    assert (out / "html" / "index.html").exists()


def test_serve_opens_the_book_on_the_loopback_address(tmp_path, monkeypatch, capsys):
    (tmp_path / "bmem").mkdir()
    (tmp_path / "_toc.yml").touch()
    monkeypatch.chdir(tmp_path)
    assert main(["serve"]) == 2 and "not built yet" in capsys.readouterr().err
    (tmp_path / "_build" / "html").mkdir(parents=True)
    (tmp_path / "_build" / "html" / "index.html").write_text("the book", encoding="utf-8")
    opened = []
    with ThreadPoolExecutor() as pool:
        fetch = build_opener(ProxyHandler({})).open
        monkeypatch.setattr("webbrowser.open", lambda url: opened.append(pool.submit(fetch, url)))
        monkeypatch.setattr(ThreadingHTTPServer, "serve_forever", ThreadingHTTPServer.handle_request)
        assert main(["serve", "--port", "0"]) == 0
        response = opened[0].result()
    assert response.url.startswith("http://127.0.0.1:") and response.read() == b"the book"
