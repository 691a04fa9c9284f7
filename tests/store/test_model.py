"""Random histories, against the oracle."""

import copy
import shutil
import tempfile

import numpy as np
import pytest
from hypothesis import HealthCheck, Phase, seed, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, rule, run_state_machine_as_test

import ctstore
from ctstore.events import DELETE, DELETE_AT, INSERT, REJECT, SKIP, Events
from ctstore.metric.names import METRICS
from ctstore.schema import Schema
from tests.store.oracle import Oracle

SEEDS = st.integers(0, 2**32)
SHAPES = {
    "grid": lambda rng, n, dim: rng.integers(1, 6, (n, dim)),
    "uniform": lambda rng, n, dim: rng.uniform(-80, 80, (n, dim)),
    "scales": lambda rng, n, dim: rng.uniform(1, 2, (n, dim)) * 2.0 ** rng.integers(-40, 5, (n, 1)),
    "stuck": lambda rng, n, dim: np.where(rng.random((n, 1)) < 0.8, 3, rng.normal(size=(n, dim))),
}


class History(RuleBasedStateMachine):
    metric = leaf_size = None

    @initialize(seed=SEEDS)
    def start(self, seed):
        rng = np.random.default_rng(seed)

        def one_of(*choices):
            return choices[rng.integers(len(choices))]

        dim = 2 if self.metric == "haversine" else one_of(1, 2, 3, 9, 40, 130)
        window = {"keep": one_of(None, None, 1, 150), "max_age": one_of(None, None, 200)}
        self.shape = SHAPES[one_of(*SHAPES)]
        self.schema = Schema(
            tuple(f"x{j}" for j in range(dim)),
            dtype=one_of("float32", "float64"),
            own_ids=one_of(False, True),
            time_columns=("t",) if window["max_age"] else one_of((), ("t",)),
            carry=one_of((), ("name",)),
        )
        self.oracle, self.now = Oracle(self.schema.own_ids, self.metric, **window), 0
        self.path, self.cache_mb = tempfile.mkdtemp(), one_of(0.01, 0.1, 8)
        tree = {"leaf_size": self.leaf_size, "alpha": one_of(1.3, 2), "metric": self.metric}
        ctstore.open(self.path, **tree, **window).close()  # a failed first run leaves no store
        self.store = ctstore.open(self.path, cache_mb=self.cache_mb)
        self.reader = ctstore.open(self.path, readonly=True, cache_mb=self.cache_mb)
        self.held = None

    def events(self, seed, n, deleting):
        rng, live = np.random.default_rng(seed), list(self.oracle.points)
        shares = [0.9 * (1 - deleting), 0.05 * (1 - deleting), 0.05 * (1 - deleting)]
        kinds = rng.choice(
            [INSERT, SKIP, REJECT, DELETE, DELETE_AT],
            n,
            p=[*shares, 0.7 * deleting, 0.3 * deleting],
        )
        points = self.shape(rng, n, self.schema.dim).astype(self.schema.dtype)
        numbers = self.oracle.offered + rng.integers(-20, n, n)
        names = [f"p{i}" if self.schema.own_ids and i % 3 == 0 else i for i in numbers.tolist()]
        for i in np.flatnonzero(np.isin(kinds, (DELETE, DELETE_AT)) & (rng.random(n) < 0.9)):
            if live:
                names[i] = live[rng.integers(len(live))]
                points[i] = self.oracle.points[names[i]][0]
        times = (self.now + np.arange(n) - rng.choice([0, 0, 0, 150, 300], n)) * 10**6
        self.now += n
        return Events(
            kinds.astype(np.uint8),
            points,
            np.array(names, object if any(isinstance(id, str) for id in names) else np.int64),
            times if self.schema.time_columns else None,
            [[f"=n{i}" if i % 2 else None for i in range(n)] for _ in self.schema.carry],
        )

    def apply(self, events):
        assert self.store.apply(events, self.schema) == self.oracle.apply(events)

    @rule(seed=SEEDS, n=st.sampled_from([1, 7, 80, 700]), deleting=st.sampled_from([0, 0.1, 0.5]))
    def write(self, seed, n, deleting):
        self.apply(self.events(seed, n, deleting))

    @rule(seed=SEEDS)
    def write_many(self, seed):
        self.apply(self.events(seed, 500, 0.05))

    @rule(share=st.sampled_from([0.3, 1]))
    def delete_outermost(self, share):
        ids = self.store.sample(int(share * len(self.store)) + 1).ids
        self.apply(Events(np.full(len(ids), DELETE, np.uint8), np.empty((len(ids), 0)), ids))

    @rule(seed=SEEDS, fails=st.booleans())
    def write_batch(self, seed, fails):
        before = copy.deepcopy(self.oracle)
        try:
            with self.store.batch():
                for part in range(3):
                    self.apply(self.events(seed + part, 120, 0.3))
                before.assert_held_by(self.reader)
                if fails:
                    raise KeyError
        except KeyError:
            self.oracle = before

    @rule(cleanly=st.booleans())
    def reopen(self, cleanly):
        self.store.__exit__(None if cleanly else KeyboardInterrupt)
        self.store = ctstore.open(self.path, cache_mb=self.cache_mb)

    @rule(keep=st.sampled_from([20, 400]), max_age=st.sampled_from([None, 100, 900]))
    def change_window(self, keep, max_age):
        max_age = max_age if self.schema.time_columns else None
        self.store.close()
        self.store = ctstore.open(self.path, cache_mb=self.cache_mb, keep=keep, max_age=max_age)
        self.oracle.keep, self.oracle.max_age = keep, max_age or self.oracle.max_age
        self.oracle.expire_by_age()
        self.oracle.expire_by_count()

    @rule()
    def compact(self):
        self.store.compact()

    @rule(by_reader=st.booleans())
    def back_up(self, by_reader):
        with tempfile.TemporaryDirectory() as path:
            (self.reader if by_reader else self.store).backup(path)
            with ctstore.open(path) as backup:
                self.verify(backup, self.oracle)

    @rule(by_reader=st.booleans())
    def hold_snapshot(self, by_reader):
        self.release_snapshot()
        self.held = (
            (self.reader if by_reader else self.store).snapshot(),
            copy.deepcopy(self.oracle),
        )

    def release_snapshot(self):
        if self.held:
            with self.held[0] as snapshot:
                self.held[1].assert_held_by(snapshot)
                self.held[1].assert_answered_by(snapshot, 4, 2)

    @rule(k=st.integers(1, 30), z=st.integers(0, 9), by_reader=st.booleans())
    def ask(self, k, z, by_reader):
        self.verify(self.reader if by_reader else self.store, self.oracle, k, z)

    def verify(self, store, oracle, k=5, z=3):
        store.check()
        oracle.assert_held_by(store)
        oracle.assert_answered_by(store, k, z)

    def teardown(self):
        if hasattr(self, "held"):
            with self.store, self.reader:
                self.release_snapshot()
                self.verify(self.store, self.oracle)
                self.verify(self.reader, self.oracle)
            shutil.rmtree(self.path)


@pytest.mark.parametrize("leaf_size", [0, 3, 24])
@pytest.mark.parametrize("metric", METRICS)
def test_store_matches_oracle(metric, leaf_size, thoroughness):
    name = f"History_{metric}_{leaf_size}"
    machine = type(name, (History,), {"metric": metric, "leaf_size": leaf_size})
    run_state_machine_as_test(
        seed(name)(machine),
        settings=settings(
            max_examples=5 * thoroughness,
            stateful_step_count=16,
            deadline=None,
            database=None,
            phases=[Phase.generate],
            suppress_health_check=list(HealthCheck),
        ),
    )
