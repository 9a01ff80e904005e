"""What the stored files were made from. Run in a release's checkout, this writes its files to a folder."""

import json
import shutil
import sys
from pathlib import Path

import numpy as np

import bmem
from bmem import course, learn

HOMEWORK = ("autumn", "student 7")
RECORDS = {
    "plain": "toys/book/beta=0.03,demonstrations=0,gap2=3,learner=plain,lost=0.0,p_correct=1.0,task=reveal",
    "recurrent": "community/book/bits=1,delay=10,learner=gru-128,task=tmaze",
    "guided": "community/book/bits=1,delay=50,learner=guided,task=tmaze",
    "marginal": "community/book/bits=1,delay=10,learner=marginal,task=tmaze",
}
SIZES = {"size": 4, "dimension": 3}
CARRIERS = {
    "code": learn.Code(**SIZES),
    "scaffold": learn.Scaffold(**SIZES, geometry="tanh", hidden=2),
    "non-persistent": learn.NonPersistent(**SIZES, geometry="raw"),
    "bypass": learn.Bypass(**SIZES, hidden=3),
    "attention": learn.Attention(**SIZES, layers=1, heads=2, positions=4),
    "recurrent": learn.Recurrent(3),
    "continuous": learn.Continuous(3),
}
POLICIES = [*CARRIERS, "guided", "marginal"]
# Two cues, a blank, a prompt; then a wait and the two answers.
VALUES = {
    "text": (["red", "blue", "blank", "go, now"], ["wait", "left", "über"]),
    "ints": ([7, 3, 0, 1], [2, 1, 0]),
    "floats": ([0.5, 1e-7, 0.0, 2.0], [0.0, -1.0, 0.25]),
    "tuples": ([(0, 1), (1, 0), (0, 0), ("go", 1.0)], [(0, 0), (-1, 0), (0, 1)]),
    "arrays": (
        [np.array(each) for each in ([1.0, 0.5], [-1.0, 0.5], [0.0, 0.0], [0.0, 10.0])],
        [np.array(each) for each in ([0, 0], [-1, 0], [10, 1])],
    ),
}


def cued(kind):
    (first, second, blank, prompt), (wait, *answers) = VALUES[kind]
    rows = [
        [(cue, wait), (blank, wait), (prompt, answer)]
        for cue, answer in zip((first, second), answers, strict=True)
    ]
    return bmem.Episodes.from_rows(rows, [3, 1])


def reach():
    """A cue, a channel that only varies, and a real action that follows the cue."""
    cue = np.array([-1.0, 1.0] * 3)
    observations, actions = np.zeros((6, 3, 3)), np.zeros((6, 3, 2))
    observations[:, 0, 0], observations[:, -1, 1], actions[:, -1, 0] = cue, 1, 10 * cue
    observations[..., 2] = np.sin(np.arange(18)).reshape(6, 3)
    return learn.Demonstrations(observations, actions)


def write(folder):
    data, teaching, outputs = reach(), learn.Teaching(updates=400, width=8, learning_rate=0.01), {}
    policies = {
        name: learn.train(
            learn.Learner(carrier, [learn.Imitation()], 4, 1, learn.Code(2, 2) if name == "code" else None),
            data,
            [100],
            updates=60,
            learning_rate=0.02,
        )[0]
        for name, carrier in CARRIERS.items()
    }
    rows = [[(cue, 0), ("blank", 0), ("go", cue)] for cue in data.observations[:, 0, 0]]
    (policies["guided"],) = learn.Guided(teaching=teaching).train(data, [100], bmem.Episodes.from_rows(rows))
    (policies["marginal"],) = learn.Marginal(teaching=teaching, propagation=learn.Propagation(4, 100)).train(
        data, [100]
    )
    for name, policy in policies.items():
        policy.save(folder / f"{name}.safetensors")
        trace = vars(policy.follow(data))
        outputs[name] = {
            key: None if part is None else part.astype(float).round(4).tolist() for key, part in trace.items()
        }
    (folder / "traces.json").write_text(json.dumps(outputs, separators=(",", ":")) + "\n", encoding="utf-8")

    for kind in VALUES:
        task = cued(kind)
        (policy,) = learn.Guided(teaching=teaching).train(task, [100])
        assert policy.success(task) == 1
        policy.save(folder / f"{kind}.safetensors")
        bmem.write_episodes(task, folder / f"{kind}.csv", policy.follow(task).codes)
        bmem.certify(task).save(folder / f"{kind}.json")
    tangled = bmem.tasks.three_histories()
    bmem.write_episodes(tangled, folder / "tangled.csv")
    bmem.certify(tangled).save(folder / "tangled.json")

    (folder / "sheet.txt").write_text(course.sheet(*HOMEWORK), encoding="utf-8")
    (folder / "answer.txt").write_text(course.worked_answer(*HOMEWORK), encoding="utf-8")
    for family, cell in RECORDS.items():
        shutil.copy(Path("book", "results", cell, "seed-0.json"), folder / f"record-{family}.json")


if __name__ == "__main__":
    write(Path(sys.argv[1]))
