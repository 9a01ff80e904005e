"""The fast losses and their gradients, against a twin that takes one episode and one step at a time."""

import math
from dataclasses import replace

import numpy as np
import pytest
import torch
from by_autograd import both_ways, workloads
from hypothesis import given, settings
from hypothesis import strategies as st
from torch.nn.functional import cross_entropy, mse_loss, normalize, one_hot

from bmem import learn
from bmem.episodes import Episodes
from bmem.learn.data import Corpus, spaces
from bmem.learn.learner import Pass
from bmem.learn.network import Network

WIDTH = 8
SIZES = {"size": 4, "dimension": 3}


def random_data(kind, seed, count=4, steps=5):
    random = np.random.default_rng(seed)
    lengths = np.append(steps, random.integers(1, steps + 1, count - 1))
    hidden = {"mode": np.repeat(random.integers(3, size=(count, 1)), steps, axis=1)}
    if kind in ("real actions", "whole actions"):
        actions = random.normal(size=(count, steps, 2))
        actions = actions if kind == "real actions" else random.integers(3, size=(count, steps))
        return learn.Demonstrations(random.normal(size=(count, steps, 3)), actions, lengths, hidden)
    rows = [random.integers(2, size=(length, 2)).tolist() for length in lengths]
    episodes = Episodes.from_rows(rows, random.random(count) + 0.1)
    features = random.normal(size=(len(episodes.observation_symbols), 3)) if kind == "features" else None
    return replace(episodes, hidden=hidden, features=features)


class Twin:
    """The learner as the paper describes it, for one seed, with nothing shared and nothing by hand."""

    def __init__(self, weights, carrier, data, progress):
        self.weights, self.carrier, self.data, self.progress = weights, carrier, data, progress
        self.observing, self.acting = spaces(data)
        corpus = Corpus(data, self.observing, self.acting, torch.device("cpu"))
        self.episodes = [
            self.unroll(corpus.observations[seen[running]], corpus.actions[done[running]], episode)
            for episode, (seen, done, running) in enumerate(
                zip(corpus.observation_ids, corpus.action_ids, data.running, strict=True)
            )
        ]

    def linear(self, name, *inputs):
        matrix = torch.cat([self.weights[f"{name}.{index}"] for index in range(len(inputs))])
        return torch.cat(inputs) @ matrix + self.weights[f"{name}.bias"][0]

    def mlp(self, name, *inputs, layers=1):
        for layer in range(layers):
            inputs = [self.linear(f"{name}.hidden{layer}", *inputs).relu()]
        return self.linear(f"{name}.out", *inputs)

    def embed(self, name, vector):
        return vector @ self.weights[name] if self.observing.symbols else self.mlp(name, vector)

    def gru(self, name, state, *inputs):
        matrix = torch.cat([self.weights[f"{name}.input.{index}"] for index in range(len(inputs))])
        biases = self.weights[f"{name}.input.bias"][0], self.weights[f"{name}.bias"][0]
        return torch.gru_cell(
            torch.cat(inputs)[None], state[None], matrix.T, self.weights[f"{name}.state"].T, *biases
        )[0]

    def unroll(self, observations, actions, episode):
        carrier, weights, steps = self.carrier, self.weights, []
        state, previous = torch.zeros(getattr(carrier, "hidden", 0)), torch.zeros_like(actions[0])
        if not isinstance(carrier, learn.Recurrent):
            codebook = weights["carrier.codebook"]
            codebook = normalize(codebook, dim=1) if carrier.geometry == "sphere" else codebook
            memory = codebook[0].detach()
        for raw, action in zip(observations, actions, strict=True):
            inputs = self.embed("observation", raw), self.embed("action", previous)
            step = {"raw": raw, "inputs": inputs, "action": action, "episode": episode}
            if isinstance(carrier, learn.Recurrent):
                memory = state = self.gru("carrier.gru", state, self.linear("carrier.input", *inputs).relu())
            else:
                proposal, state = self.propose(memory, state, inputs)
                squash = {"sphere": lambda z: z / z.norm(), "tanh": torch.tanh, "raw": lambda z: z}
                proposal = squash[carrier.geometry](proposal)
                distances = (proposal - codebook).square().sum(1)
                chosen = codebook[distances.argmin()]
                memory = proposal + (chosen - proposal).detach()
                step |= {"proposal": proposal, "chosen": chosen, "distances": distances}
            steps.append(step | {"reads": (inputs[0], memory)})
            previous = action
        return steps

    def propose(self, code, state, inputs):
        def own(name):
            return self.weights[f"carrier.transition.{name}"]

        if isinstance(self.carrier, learn.Bypass):
            state = self.gru("carrier.gru", state, *inputs)
            return self.linear("carrier.read_out", state), state
        if isinstance(self.carrier, learn.NonPersistent):
            return self.mlp("carrier.transition", *inputs, layers=2), state
        first = (self.linear("carrier.transition.input", *inputs) + code @ own("code")).relu()
        proposal = code + (first @ own("hidden") + own("bias1")[0]).relu() @ own("out") + own("bias2")[0]
        if isinstance(self.carrier, learn.Scaffold):
            state = self.gru("carrier.scaffold.gru", state, *inputs)
            proposal = proposal + (1 - self.progress) * self.linear("carrier.scaffold.out", state)
        return proposal, state

    def mean(self, terms):
        """The mean of the (weight, loss) pairs that `terms` yields at each step of each episode."""
        pairs = [
            (probability * weight, loss)
            for probability, steps in zip(self.data.probabilities.tolist(), self.episodes, strict=True)
            for t, step in enumerate(steps)
            for weight, loss in terms(t, step, steps[t + 1 :])
        ]
        return sum(weight * loss for weight, loss in pairs) / sum(weight for weight, _ in pairs)

    def miss(self, output, step, reduction="mean"):
        if self.acting.symbols:
            return cross_entropy(output, step["action"].argmax())
        return mse_loss(output, step["action"], reduction=reduction)

    def quantisation(self, t, step, later):
        proposal, chosen = step["proposal"], step["chosen"]
        yield 1, ((chosen - proposal.detach()) ** 2 + 0.25 * (proposal - chosen.detach()) ** 2).sum()

    def loss(self, objective, stream):
        count, steps = self.data.running.shape
        shared = isinstance(objective, learn.Forecast) and isinstance(self.data, Episodes)
        uniform = np.broadcast_to(stream.random((1 if shared else count, steps)), (count, steps))

        def terms(t, step, later):
            reads, draw = step["reads"], uniform[step["episode"], t]
            match objective:
                case learn.Imitation(detach=detach):
                    reads = [read.detach() for read in reads] if detach else reads
                    yield 1, self.miss(self.mlp("policy", *reads, layers=2), step)
                case learn.Rate(conditional=conditional):
                    logits = self.embed("prior", step["raw"]) if conditional else self.weights["prior"][0]
                    soft = (-step["distances"]).softmax(0)
                    code = one_hot(soft.argmax(), len(soft)) + soft - soft.detach()
                    yield 1, -(code * logits.log_softmax(0)).sum() / math.log(2)
                case learn.Forecast(draws=draws):
                    for index in (int((n + draw) / draws * (steps - 1 - t)) for n in range(draws)):
                        if index < len(later):
                            output = self.mlp("forecast", *reads, self.weights["forecast.questions"][index])
                            yield steps - 1 - t, self.miss(output, later[index], "sum")
                case learn.InformedForecast(events=events, start=start):
                    for question, event in zip(self.weights["informed.questions"], events, strict=True):
                        if start <= t + 1 < event <= t + 1 + len(later):
                            yield (
                                1,
                                self.miss(
                                    self.mlp("informed", *reads, question), later[event - t - 2], "sum"
                                ),
                            )
                case learn.FutureSufficiency(open_loop=open_loop, horizon=horizon):
                    state = self.linear("future.start", *reads).tanh()
                    for ahead in later[:horizon]:
                        state = self.gru("future.gru", state, *(x * (not open_loop) for x in ahead["inputs"]))
                        yield 1 / len(later[:horizon]), self.miss(self.linear("future.out", state), ahead)
                case learn.Identification(variable=variable):
                    truth = torch.tensor(self.data.hidden[variable][step["episode"], t])
                    yield 1, cross_entropy(self.mlp("identification", *reads), truth)
                case learn.Inverse(horizon=horizon) if int(draw * horizon) < len(later):
                    seen = later[int(draw * horizon)]["inputs"][0]
                    yield 1, self.miss(self.mlp("inverse", *reads, seen), step)

        return self.mean(terms)


def compare(carrier, objective, data, seed):
    """Check the second of two stacked seeds."""
    learner = learn.Learner(carrier, [objective], WIDTH)
    shapes, cpu = spaces(data), torch.device("cpu")
    rows = np.tile(np.arange(len(data.actions)), (2, 1))
    batch = Corpus(data, *shapes, cpu).batch(rows, data.probabilities[rows])
    network = Network([seed + 1, seed], WIDTH, cpu, {}, growing=True)

    def fast():
        run = Pass(learner, network, shapes, batch, 0.25, [np.random.default_rng(s) for s in network.seeds])
        return (objective.loss(run) + run.quantisation_loss())[1]

    fast()
    noise = torch.Generator().manual_seed(seed)
    for weight in network.weights.values():  # Large weights make the codes vary, and the prior uneven.
        weight.add_(0.3 * torch.randn(weight.shape, generator=noise)).requires_grad_()
    twin = Twin({name: weight[1] for name, weight in network.weights.items()}, carrier, data, 0.25)
    slow = twin.loss(objective, np.random.default_rng(seed))
    slow = slow if isinstance(carrier, learn.Recurrent) else slow + twin.mean(twin.quantisation)
    ours, theirs = (
        (loss, *torch.autograd.grad(loss, list(network.weights.values()), materialize_grads=True))
        for loss in (fast(), slow)
    )
    for name, found, expected in zip(["loss", *network.weights], ours, theirs, strict=True):
        tolerance = 1e-6 + 1e-4 * float(expected.detach().abs().max())
        assert torch.allclose(found, expected, rtol=0, atol=tolerance), name


KINDS = ["symbols", "features", "real actions", "whole actions"]
CARRIERS = [
    *(learn.Code(**SIZES, geometry=geometry) for geometry in ("sphere", "raw", "tanh")),
    learn.Code(size=64, dimension=3),  # Too many codes for a table, so it steps.
    learn.Scaffold(**SIZES, hidden=5, anneal=(0, 1)),
    learn.Bypass(**SIZES, hidden=5),
    learn.NonPersistent(**SIZES),
    learn.Recurrent(hidden=5),
]
OBJECTIVES = [
    learn.Imitation(detach=True),
    learn.Rate(),
    learn.Rate(conditional=False),
    learn.Forecast(draws=2),
    learn.InformedForecast(events=(3, 5), start=2),
    learn.FutureSufficiency(horizon=3),
    learn.FutureSufficiency(open_loop=True),
    learn.Identification("mode"),
    learn.Inverse(horizon=2),
]


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("carrier", CARRIERS, ids=repr)
@settings(max_examples=3)
@given(seed=st.integers(0, 10**6))
def test_each_carrier_has_the_twins_gradient(carrier, kind, seed):
    compare(carrier, learn.Imitation(), random_data(kind, seed), seed)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("objective", OBJECTIVES, ids=lambda objective: type(objective).__name__)
@settings(max_examples=3)
@given(seed=st.integers(0, 10**6))
def test_each_objective_has_the_twins_gradient(objective, kind, seed):
    compare(learn.Code(**SIZES), objective, random_data(kind, seed), seed)


@pytest.mark.parametrize("carrier", [CARRIERS[0], CARRIERS[-1]], ids=repr)
def test_a_batch_longer_than_one_block_has_the_twins_gradient(carrier):
    compare(carrier, learn.Imitation(), random_data("real actions", 0, count=30, steps=10), 0)


@pytest.mark.parametrize("name", ["ThroughCode", "Gru", "_Share", "_BlockedProduct"])
def test_the_benchmark_of_the_gradients_times_the_same_training(name):
    ((by_hand,), _), ((by_autograd,), _) = both_ways(workloads()[name], [100], updates=3)
    for objective, losses in by_hand.losses.items():
        assert losses == pytest.approx(by_autograd.losses[objective], rel=1e-4, nan_ok=True)
