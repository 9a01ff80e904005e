"""Random episodes, written in every layout and under every usual name, come back as they were."""

import json
import warnings
from itertools import accumulate, chain

import h5py
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from gymnasium import spaces
from hypothesis import given, settings
from trees import seeds

import bmem
from bmem.formats.layouts import LAYOUTS
from bmem.formats.names import USUAL

ENDS = [name for name in USUAL["end"].split() if name != "next/done"]


class Log:
    """Episodes of numbers or of vectors, each with one last observation, and a spelling of each name."""

    def __init__(self, seed, folder):
        self.random = random = np.random.default_rng(seed)
        self.folder, self.path = folder, folder / "log"
        self.lengths = random.integers(2, 7, 2 * random.integers(2, 7)).tolist()
        seen, played = (((), (1,), (2,), (3,))[random.integers(4)] for _ in range(2))
        self.longer = [random.integers(1, 5, (n + 1, *seen)) for n in self.lengths]
        self.seen = [values[:-1] for values in self.longer]
        self.played = [random.integers(1, 4, (n, *played)) for n in self.lengths]
        self.ids = np.repeat(np.arange(len(self.lengths)), self.lengths)
        self.steps = np.concatenate(list(map(np.arange, self.lengths)))
        self.last = np.roll(self.steps == 0, -1)
        self.o, self.a, self.e, self.t, self.start = map(
            self.name, ("observation", "action", "episode", "step", "start")
        )
        self.start = "is_first" if "type" in self.start.lower() else self.start
        self.end = self.spelled(random.choice(ENDS))

    def spelled(self, name):
        for word in ("episode", "step", "frame", "trajectory", "is"):
            if name.startswith(word) and len(name) > len(word) + 1:
                name = word + self.random.choice(["", "_", "-", " "]) + name[len(word) :]
                break
        return [str.lower, str.upper, str.title][self.random.integers(3)](name)

    def name(self, role):
        return self.spelled(str(self.random.choice(USUAL[role].split())))

    def rows(self, **more):
        return {self.o: np.concatenate(self.seen), self.a: np.concatenate(self.played), **more}

    def frame(self, **more):
        return pd.DataFrame({name: np.asarray(values).tolist() for name, values in self.rows(**more).items()})

    def arrays(self, arrays, path=None):
        with (path or self.path).open("w+b") as file:
            if self.random.random() < 0.5:
                np.savez(file, **arrays)
            else:
                with h5py.File(file, "w") as root:
                    root.update(arrays)
        return path or self.path

    def table(self, frame, path=None):
        path = path or self.path
        writers = [
            lambda: frame.to_csv(path, index=False, sep=",;\t"[self.random.integers(3)]),
            lambda: frame.to_json(path, orient="records", lines=True),
            lambda: frame.to_parquet(path),
            lambda: frame.to_feather(path),
        ]
        writers[self.random.integers(4)]()
        return path

    def lines(self, records):
        self.path.write_text(
            "\n".join(json.dumps(r, default=lambda a: a.tolist()) for r in records), encoding="utf-8"
        )
        return self.path

    def padded(self, series, filling=0):
        table = np.full((len(series), 7, *series[0].shape[1:]), filling)
        for row, values in zip(table, series, strict=True):
            row[: len(values)] = values
        return table

    def pairs(self):
        return zip(self.longer, self.played, strict=True)


def vectorised(log, time_first, flag):
    """Two environments, the second of which plays the first one's lengths backward."""
    half = len(log.lengths) // 2
    log.seen[half:], log.played[half:] = (side[:half][::-1] for side in (log.seen, log.played))
    steps = np.concatenate([np.arange(len(values)) for values in log.seen])
    flags = {
        "start": {log.start: steps == 0},
        "end": {log.end: np.roll(steps == 0, -1)},
        "step": {log.t: steps},
    }[flag]
    arrays = {name: values.reshape(2, -1, *values.shape[1:]) for name, values in log.rows(**flags).items()}
    return log.arrays(
        {name: values.swapaxes(0, 1) if time_first else values for name, values in arrays.items()}
    )


def groups(log, pattern, **more):
    with h5py.File(log.path, "w") as root:
        root["stats/action/mean"] = [0.5]
        for n, (seen, played) in enumerate(log.pairs()):
            flags = {name: log.random.random(len(played)) < chance for name, chance in more.items()}
            root.create_group(pattern.format(n)).update({log.o: seen, log.a: played, **flags})
    return log.path


def lerobot(log):
    (log.folder / "meta").mkdir()
    (log.folder / "data/chunk-000").mkdir(parents=True)
    (log.folder / "meta/info.json").write_text('{"features": {"top": {"dtype": "video"}}}', encoding="utf-8")
    frame = log.frame(
        episode_index=log.ids, frame_index=log.steps, timestamp=log.steps / 30, **{"next.done": log.last}
    )
    frame = frame.rename(columns={log.o: "observation.state", log.a: "action"})
    for n, rows in frame.groupby("episode_index"):
        rows.to_parquet(log.folder / f"data/chunk-000/episode_{n:06}.parquet")
    return log.folder


def aloha(log):
    for n, (seen, played) in enumerate(zip(log.seen, log.played, strict=True)):
        with h5py.File(log.folder / f"episode_{n}.hdf5", "w") as root:
            root.update({"observations/qpos": seen, "action": played})
    return log.folder


def files(log, frames):
    (log.folder / "README.txt").write_text("Recorded on a Tuesday.", encoding="utf-8")
    for n, frame in enumerate(frames):
        frame.to_csv(log.folder / f"part{n}.csv", index=False)
    return log.folder


def thirds(frame):
    return [frame[at * len(frame) // 3 : (at + 1) * len(frame) // 3] for at in range(3)]


def last_rows(log):
    frame = pd.DataFrame(
        {log.e: n, log.o: o.tolist(), log.a: None if a is None else a.tolist()}
        for n, (seen, played) in enumerate(log.pairs())
        for o, a in zip(seen, [*played, None], strict=True)
    )
    return log.lines(frame.to_dict("records")) if log.played[0].ndim == 1 else log.table(frame)


WRITERS = {
    "table": lambda g: g.table(g.frame(**{g.e: g.ids, g.t: g.steps + 1})),
    "table of arrays": lambda g: g.arrays(g.rows(**{g.e: g.ids})),
    "rows in order": lambda g: g.table(g.frame(**{g.e: g.ids})),
    "global step": lambda g: g.table(g.frame(**{g.e: g.ids, g.t: np.arange(len(g.ids)) + 100})),
    "timestamps": lambda g: g.table(
        g.frame(**{g.e: g.ids, g.t: [f"2026-01-01T10:00:{t * 7:02}" for t in g.steps]})
    ),
    "step restarts": lambda g: g.table(g.frame(**{g.t: g.steps})),
    "last rows": last_rows,
    "flags in a table": lambda g: g.table(g.frame(**{g.end: g.last})),
    "end flags": lambda g: g.arrays(g.rows(**{g.end: g.last.astype(float)})),
    "column of flags": lambda g: g.arrays(g.rows(**{g.end: g.last[:, None]})),
    "two flags": lambda g: g.arrays(
        g.rows(terminals=g.last & (g.ids % 2 == 0), timeouts=g.last & (g.ids % 2 == 1))
    ),
    "start flags": lambda g: g.arrays(g.rows(**{g.start: g.steps == 0})),
    "step types": lambda g: g.arrays(g.rows(step_type=np.minimum(g.steps, 1) + g.last)),
    "in a group": lambda g: g.arrays({f"data/{name}": v for name, v in g.rows(**{g.end: g.last}).items()}),
    "environments' rows": lambda g: g.table(
        g.frame(env=g.ids, **{g.end: g.last}).iloc[np.argsort(g.steps, kind="stable")]
    ),
    "env-step with a counter": lambda g: vectorised(g, False, "step"),
    "d3rlpy 1": lambda g: g.arrays(g.rows(terminals=g.steps == 1, episode_terminals=g.last)),
    "batches": lambda g: g.lines(
        f.to_dict("list") for f in thirds(g.frame(eps_id=g.ids, t=g.steps, dones=g.last))
    ),
    "batches with no step": lambda g: g.lines(
        f.to_dict("list") for f in thirds(g.frame(eps_id=g.ids, dones=g.last))
    ),
    "one object": lambda g: g.lines([g.rows(**{g.e: g.ids})]),
    "series": lambda g: g.lines({g.o: seen, g.a: played} for seen, played in g.pairs()),
    "series in a table": lambda g: pa.table(
        {g.o: [s.tolist() for s in g.longer], g.a: [p.tolist() for p in g.played]}
    ),
    "steps": lambda g: [{"steps": rows.to_dict("records")} for _, rows in g.frame().groupby(g.ids)],
    "steps in a file": lambda g: g.lines(
        {"steps": rows.to_dict("records")} for _, rows in g.frame().groupby(g.ids)
    ),
    "pyarrow": lambda g: pa.Table.from_pandas(g.frame(**{g.e: g.ids, g.t: g.steps})),
    "imitation": lambda g: g.arrays(
        {
            g.o: np.concatenate(g.longer),
            g.a: np.concatenate(g.played),
            "indices": np.cumsum(g.lengths)[:-1],
            "terminal": np.ones(len(g.lengths), bool),
        }
    ),
    "offsets": lambda g: g.arrays(g.rows(episode_ends=list(accumulate(g.lengths)))),
    "lengths": lambda g: g.arrays({g.o: g.padded(g.seen), g.a: g.padded(g.played), "lengths": g.lengths}),
    "padded to a flag": lambda g: g.arrays(
        {g.o: g.padded(g.seen), g.a: g.padded(g.played), g.end: np.arange(1, 8) == np.c_[g.lengths]}
    ),
    "padded with flags": lambda g: g.arrays(
        {g.o: g.padded(g.seen), g.a: g.padded(g.played), g.end: np.arange(1, 8) >= np.c_[g.lengths]}
    ),
    "env-step": lambda g: vectorised(g, False, "end"),
    "step-env": lambda g: vectorised(g, True, "end"),
    "step-env with starts": lambda g: vectorised(g, True, "start"),
    "robomimic": lambda g: groups(g, "data/demo_{}", dones=0.5),
    "minari": lambda g: groups(g, "episode_{}", terminations=0),
    "groups": lambda g: groups(g, "day/run_{}_redo"),
    "d3rlpy": lambda g: g.arrays(
        {"num_episodes": len(g.seen)}
        | dict(
            chain(
                *(
                    {f"{g.o}_{n}": s, f"{g.a}_{n}": p}.items()
                    for n, (s, p) in enumerate(zip(g.seen, g.played, strict=True))
                )
            )
        )
    ),
    "lerobot": lerobot,
    "aloha": aloha,
    "a file an episode": lambda g: files(g, [rows for _, rows in g.frame().groupby(g.ids)]),
    "shards": lambda g: files(g, thirds(g.frame(**{g.e: g.ids, g.t: g.steps}))),
    "names reused in files": lambda g: files(
        g, [rows for _, rows in g.frame(**{g.e: g.ids % 2, g.t: g.steps}).groupby(g.ids // 2)]
    ),
}


@pytest.mark.parametrize("writer", WRITERS)
@settings(max_examples=12)
@given(seed=seeds)
def test_what_is_written_in_any_layout_is_read_back(writer, seed, tmp_path_factory):
    log = Log(seed, tmp_path_factory.mktemp("log"))
    source = WRITERS[writer](log)
    try:
        episodes = bmem.read_episodes(source)
    except bmem.InputError as error:
        # Rows of vectors whose lengths happen to agree can be series too. The message then names the layout.
        assert writer in ("flags in a table", "environments' rows") and "--layout flags" in str(error)
        episodes = bmem.read_episodes(source, layout="flags")
    expected = bmem.Episodes.from_rows(map(zip, log.seen, log.played))
    assert list(map(episodes.row, range(len(episodes)))) == list(map(expected.row, range(len(expected))))
    assert episodes.reading.layout in LAYOUTS


@pytest.mark.parametrize(
    ("arrays", "readings"),
    [
        # An end, and then steps that may be padding or a next episode.
        (
            {
                "obs": [[1, 2, 3, 4], [5, 6, 7, 8]],
                "actions": [[1, 2, 3, 4], [5, 6, 7, 8]],
                "dones": [[1, 0, 0, 0], [0, 1, 0, 0]],
            },
            {"episode-step": [1, 2], "env-step": [1, 3, 2, 2], "step-env": [1, 1, 2, 2, 2]},
        ),
        (
            {
                "obs": [[1, 2, 1, 2], [0, 0, 0, 0], [3, 3, 3, 3]],
                "actions": [[0, 0, 0, 0], [0, 0, 0, 0], [1, 2, 1, 2]],
            },
            {"episode-step": [4] * 3, "step-env": [3] * 4},
        ),
        (
            {"obs": [[1, 2], [3, 4], [5, 6]], "actions": [[1, 2], [3, 4], [5, 6]], "done": [1, 1, 1]},
            {"flags": [1] * 3, "episode-step": [2] * 3},
        ),
        (
            {"obs": [[1, 2], [3, 4], [5, 6]], "actions": [[1, 2], [3, 4], [5, 6]], "rewards": [0, 0, 1]},
            {"one-episode": [3], "episode-step": [2] * 3},
        ),
        (
            dict.fromkeys(["obs_0", "obs_1", "actions_0", "actions_1"], [[1, 2], [3, 4], [5, 6]]),
            {"d3rlpy": [3] * 2, "episode-step": [2] * 3},
        ),
    ],
)
def test_two_readings_are_shown_and_a_layout_chooses(arrays, readings):
    arrays = {name: np.array(values) for name, values in arrays.items()}
    with pytest.raises(bmem.InputError, match="more than one way") as refusal:
        bmem.read_episodes(arrays)
    for layout, lengths in readings.items():
        assert f"--layout {layout}" in str(refusal.value)
        assert bmem.read_episodes(arrays, layout=layout).lengths.tolist() == lengths


def test_a_group_that_lacks_its_actions_is_not_dropped(tmp_path):
    with h5py.File(tmp_path / "log", "w") as root:
        root.update({"demo_0/obs": [1], "demo_0/actions": [1], "demo_1/obs": [2]})
    with pytest.raises(bmem.InputError, match="'demo_1' has no 'actions'"):
        bmem.read_episodes(tmp_path / "log")


SPACES = {
    "discrete": (spaces.Discrete(4), lambda seen: seen),
    "tuple": (spaces.Tuple([spaces.Discrete(4)] * 5), lambda seen: (0 * seen, seen, *[0 * seen] * 3)),
    "nested": (
        spaces.Dict(
            view=spaces.Box(0, 4, (2, 2)), more=spaces.Tuple([spaces.MultiBinary(2), spaces.Text(3)])
        ),
        lambda seen: {
            "view": np.zeros((5, 2, 2), "f"),
            "more": (np.ones((5, 2), "b"), ["abcd"[n] for n in seen]),
        },
    ),
    "image": (
        spaces.Box(0, 255, (64, 64, 3), np.uint8),
        lambda seen: np.stack([np.full((64, 64, 3), 60 * n, np.uint8) for n in seen]),
    ),
}


@pytest.mark.parametrize("storage", ["hdf5", "arrow", "parquet"])
@pytest.mark.parametrize("space", SPACES)
def test_a_dataset_written_by_minari(space, storage, tmp_path, monkeypatch):
    import minari

    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path))
    observation_space, show = SPACES[space]
    buffers = [
        minari.data_collector.EpisodeBuffer(
            observations=show(np.array([cue, 0, 0, 3, 0])),
            actions=(np.array([0, 0, 0, cue]), np.zeros(4, int)),
            rewards=[0.0] * 4,
            terminations=[False, False, False, True],
            truncations=[False] * 4,
        )
        for cue in [1, 2] * 6
    ]
    with warnings.catch_warnings(action="ignore"):  # It asks for authors, and for a link to the code.
        dataset = minari.create_dataset_from_buffers(
            "cue/expert-v0",
            buffers,
            observation_space=observation_space,
            action_space=spaces.Tuple([spaces.Discrete(3), spaces.Discrete(1)]),
            data_format=storage,
        )
    for source in (tmp_path / "cue/expert-v0", dataset):
        episodes = bmem.read_episodes(source)
        assert episodes.lengths.tolist() == [4] * 12
        assert bmem.certify(episodes).column("lower").tolist() == [0, 1, 1, 1]
