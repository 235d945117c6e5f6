from types import SimpleNamespace

from tritone.engine.runners.tokens.planning import Planner
from tritone.engine.runners.tokens.sequences import Sequence


def sequences(name, count, urgent):
    return [Sequence(f"{name}{n}", SimpleNamespace(first_tokens=6), urgent, []) for n in range(count)]


def planned(planner, batch, started=(), now=0):
    passes = planner.passes(batch, {each.name for each in started}, now)
    assert sorted(each.name for one in passes for each in one.sequences) == sorted(
        each.name for each in batch
    )
    return [(len(one.sequences), one.steps, one.opening) for one in passes]


NEW = sequences("new", 1, True)


def test_an_idle_engine_makes_only_what_the_first_chunk_needs():
    planner = Planner(8)
    assert planned(planner, []) == []
    assert planned(planner, NEW, NEW) == [(1, 6, True)]
    assert planned(planner, NEW) == [(1, 8, False)]


def test_listeners_share_one_pass():
    assert planned(Planner(8), sequences("old", 100, True) + NEW, NEW) == [(101, 8, False)]


def test_work_that_can_wait_has_short_passes_while_listeners_keep_coming():
    planner, book = Planner(8), sequences("book", 128, False)
    assert planned(planner, book) == [(128, 8, False)]
    assert planned(planner, book + NEW, NEW, now=10) == [(1, 6, False), (128, 2, False)]
    assert planned(planner, book + NEW, now=10.5) == [(129, 2, False)]
    assert planned(planner, book + NEW, now=12) == [(129, 8, False)]


def test_in_a_full_engine_a_listener_goes_first_twice():
    planner, crowd = Planner(8), sequences("crowd", 600, False)
    assert (
        planned(planner, crowd + NEW, NEW)
        == planned(planner, crowd + NEW)
        == [(1, 8, False), (600, 8, False)]
    )
    assert planned(planner, crowd + NEW) == [(601, 8, False)]
