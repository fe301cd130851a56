"""The order of visits, the limit on scans, and rules that misbehave."""

import pytest

from explorer.passes import choose_passes
from explorer.rewrite import Cursor, History, Pass, rule, run_pass
from tests.support.parity_cases import program
from tests.support.random_graphs import random_graph


def chain(*names):
    def body(net, x):
        for name in names:
            x = net.op(name, x)
        return x

    return program(body)


def run(graph, *rules):
    history = History(graph)
    return history, run_pass(history, Pass("test", rules))


def renamer(old, new):
    return rule(old)(lambda op, match: match.build(new, op.operand(0)))


def kinds(graph):
    return [op.kind for op in graph][1:-1]


def test_ops_are_visited_top_down_and_new_ops_wait_for_the_next_scan():
    history, result = run(chain("sin", "sin"), renamer("sin", "cos"), renamer("cos", "tan"))
    assert [(s.matched[0], s.scan) for s in history.rewrites] == [(1, 1), (2, 1), (4, 2), (5, 2)]
    assert kinds(history.result) == ["tan", "tan"]
    assert result.converged and not result.notes


def test_the_first_rule_that_applies_wins():
    history, _ = run(chain("sin"), renamer("sin", "cos"), renamer("sin", "tan"))
    assert kinds(history.result) == ["cos"]


def test_a_producer_that_loses_its_reader_is_visited_again_at_once():
    @rule("sin", "cos")
    def erase_dead(op, match):
        match.require(op.is_unused, "it is read")
        match.erase(op)

    history, _ = run(program(lambda n, x: [n.op("cos", n.op("sin", x)), x][1]), erase_dead)
    assert [(step.matched[0], step.scan) for step in history.rewrites] == [(2, 1), (1, 1)]


def test_nested_blocks_are_rewritten_after_their_parent():
    graph = program(lambda n, x: n.op("sin", n.loop(x, lambda v: n.op("sin", v))))
    inner, outer = graph.find("sin")
    history, _ = run(graph, renamer("sin", "cos"))
    assert [step.matched[0] for step in history.rewrites] == [outer.id, inner.id]


def test_rules_that_undo_each_other_stop_after_ten_scans():
    rules = renamer("sin", "cos"), renamer("cos", "sin")
    for each in rules:
        # A user's rules get a failed step instead: see test_guard.py.
        each.function.__module__ = "explorer.passes"
    history, result = run(chain("sin"), *rules)
    assert [step.scan for step in history.rewrites] == list(range(1, 11))
    assert kinds(history.result) == ["sin"]
    assert not result.converged and "did not converge" in result.notes[0]


def test_a_match_that_changes_nothing_is_not_a_step():
    history, result = run(chain("sin"), rule("sin")(lambda op, match: match.set_attrs(op)))
    assert not history.rewrites and result.converged


def test_a_refusal_after_an_edit_undoes_it_and_is_listed_once():
    @rule("cos")
    def dither(op, match):
        match.replace(op.output, match.build("tan", op.operand(0)))
        match.erase(op)
        match.refuse("on second thoughts", op.block.last)

    history, result = run(chain("cos", "sin"), dither, renamer("sin", "exp"))
    assert kinds(history.result) == ["cos", "exp"]
    assert [(r.op, r.reason, r.culprit) for r in result.refusals] == [(1, "on second thoughts", 3)]


def test_a_rule_that_raises_ends_the_pass_and_keeps_the_earlier_steps():
    @rule("cos")
    def careless(op, match):
        match.build("tan", op.operand(0))
        return op.attrs["missing"]

    history, result = run(chain("sin", "cos", "sin"), renamer("sin", "exp"), careless)
    assert kinds(history.result) == ["exp", "cos", "sin"]
    assert history.rewrites[-1].failure == (
        "careless failed at cos #2: it raised KeyError: 'missing', "
        'in `return op.attrs["missing"]`.'
    )
    assert result.notes == ["The pass stopped early, at its last step."]


@pytest.mark.parametrize(
    ("function", "problem"),
    [
        (lambda op, match: match.erase(op), "it erased sin #1, which fetch #2 still reads"),
        (lambda op, match: 3, "it gave 3 where a value belongs"),
    ],
)
def test_a_rule_that_would_break_the_graph_is_reported(function, problem):
    history, _ = run(chain("sin"), rule("sin")(function))
    assert problem in history.rewrites[0].failure
    assert str(history.result) == str(history.first)


def test_a_rule_that_keeps_waking_itself_is_stopped():
    @rule("sin")
    def spin(op, match):
        match.replace(op.operand(0), match.build("tan", op.operand(0)))

    history, _ = run(chain("sin"), spin)
    assert "it was still matching after" in history.rewrites[-1].failure


@pytest.mark.parametrize("seed", range(25))
def test_the_steps_replay_to_the_result_and_undo_to_the_start(seed):
    def state(graph):
        return str(graph), dict(graph.scales), {op.id: dict(op.attrs) for op in graph}

    graph = random_graph(seed)
    start, history = state(graph), History(graph)
    for pass_ in choose_passes(None):
        run_pass(history, pass_)
    cursor = Cursor(history)
    assert state(cursor.seek(len(history.rewrites))) == state(history.result) != start
    assert all(op.can_read(value) for op in cursor.graph for value in op.inputs if value)
    assert state(cursor.seek(0)) == state(graph) == start
