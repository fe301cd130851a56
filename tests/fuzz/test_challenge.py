"""A challenge finds a rule's slip, finds none in a sound rule, and claims no more than it saw."""

import pytest

import explorer
from explorer import ExplorerError, Pass, rule
from explorer.fuzz.challenging import Search
from explorer.fuzz.subjects import Subject
from explorer.passes import identity_op_clean
from tests.fuzz import rules

# These take seconds. `make bench ARGS=challenge` runs them.
SLOW = (rules.mean_of_sum,)
SLIPS = [(make, slip) for make, slips in rules.MAKERS.items() if make not in SLOW for slip in slips]


def search(subject, programs, most=1):
    """Bounded by a count, so that the result does not depend on the machine."""
    return Search(Subject.of(subject)).run(lambda *_: None, 300, programs, most)


@pytest.mark.parametrize(("make", "slip"), SLIPS, ids=lambda each: getattr(each, "__name__", each))
def test_a_slip_is_found_and_cut_down(make, slip):
    wrong = make(slip)
    (found,) = search(wrong, 600).counterexamples
    assert len(found.graph) <= 12
    assert found.step.verdict == "wrong"
    assert explorer.trace(found.graph, [wrong], found.feeds).first_wrong()
    assert not explorer.trace(found.graph, [make()], found.feeds).first_wrong()


@pytest.mark.parametrize("make", [*rules.MAKERS][:5], ids=lambda make: make.__name__)
def test_a_sound_rule_has_no_counterexample(make):
    found = search(make(), 80)
    assert found.matched > 20 and not found.counterexamples
    assert f"It matched {found.matched} of 80 programs." in found.summary


@pytest.mark.parametrize(
    ("wrong", "sentence"),
    [
        (rules.pool_first("pooling_type"), "swap is wrong when `pooling_type` is avg."),
        (rules.gelu("approximate"), "spell_out is wrong when `approximate` is True."),
        (rules.scales("bias"), "join is wrong when `bias` of the first scale is 0.5."),
        (rules.root_of_square("sign"), "cancel is wrong on sqrt(square(x)), with x: [2, 3, 4]."),
    ],
)
def test_the_sentence_names_the_cause(wrong, sentence):
    assert search(wrong, 300).counterexamples[0].summary == sentence


@pytest.mark.parametrize(
    ("name", "words"),
    [
        (identity_op_clean.join_casts, "join_casts is wrong when the second cast is from"),
        ("cpu_special_ops_bf16_pass", "is wrong when the result of split is also"),
        ("fc_activation_fuse_pass", "activation_into_fc is wrong"),
        ("matmul_v2_scale_fuse_pass", "fold_into_weight is wrong when"),
    ],
)
def test_it_rediscovers_a_fault_that_a_built_in_pass_keeps(name, words):
    assert words in search(name, 900).summary


def test_a_counterexample_is_drawn_and_opens_at_its_step():
    result = explorer.challenge(Pass("two", [rules.root_of_square("sign")]), seconds=0.5)
    found = result.counterexamples[0]
    assert "<img" in found._repr_html_() and "<img" in result._repr_html_()
    view = explorer.explore(found)
    assert (view.trace, view.step) == (found.trace, found.step.index)


def test_an_in_place_op_outside_the_match_is_only_a_caution():
    found = search(rules.times_one(), 120)
    assert not found.counterexamples and found.cautions[0].step.verdict == "wrong"
    assert "Caution: an in-place op outside the match" in found.summary


@pytest.mark.parametrize(
    ("roots", "body", "words"),
    [
        ("relu", lambda op, match: match.refuse("it is Monday"), "The nearest miss: it is Monday."),
        ("relu", lambda op, match: None, "does it `return` its result?"),
        ("rellu", lambda op, match: None, "There is no op 'rellu'. Did you mean 'relu'?"),
        ("relu", lambda op, match: match.producer(op.inputs[0], "tnah"), "Did you mean 'tanh'?"),
        ("my.custom", lambda op, match: None, "no program with my.custom could be made"),
        ("relu", lambda op, match: match.build("my.op", op.inputs[0]), "no step could be checked"),
    ],
)
def test_it_claims_nothing_without_a_checked_match(roots, body, words):
    found = search(rule(roots)(body), 15)
    assert found.summary.startswith("Nothing is known") and words in found.summary


def test_a_rule_that_raises_fails_and_its_prints_are_kept_back(capsys):
    @rule("multiply")
    def halve(op, match):
        print("here")
        match.require(match.constant(op.inputs[1]).item() == 0.5, "it is not a half")
        return match.build("scale", op.inputs[0], 0.5)

    assert search(halve, 50).counterexamples[0].summary.startswith("halve fails on multiply(")
    assert capsys.readouterr().out.count("here") == 1


def test_it_starts_from_the_matches_in_a_graph():
    @rule("pool2d")
    def only_this_window(op, match):
        match.require(sum(match.constant(op.inputs[1])) * 7 == 77, "it has another window")
        return rules.pool_first("pooling_type").function(op, match)

    b = explorer.Builder()
    x = b.op("relu", b.op("tanh", b.input("x", [-1, 3, 9, 9])))
    graph = b.finish(b.op("pool2d", x, [4, 7], pooling_type="max"))
    assert not search(only_this_window, 100).matched
    found = explorer.challenge(only_this_window, graph, seconds=2).counterexamples[0]
    assert found.summary == "only_this_window is wrong when `pooling_type` is avg."
    assert not found.graph.find("tanh")


def test_an_interrupt_gives_what_was_found():
    def interrupt(done, text):
        if "1 counterexample" in text:
            raise KeyboardInterrupt

    found = explorer.challenge(rules.gelu("approximate"), seconds=300, progress=interrupt)
    assert len(found.counterexamples) == 1


@pytest.mark.parametrize(
    ("given", "settings", "words"),
    [
        (lambda op, match: None, {}, "plain function"),
        (None, {}, "Give challenge a rule"),
        ("no_such_pass", {}, "no built-in pass"),
        (Pass("empty", []), {}, "has no rules"),
        ("clean", {"seconds": "long"}, "seconds"),
        ("clean", {"seed": 0.5}, "seed is a whole number"),
    ],
)
def test_bad_arguments_are_named(given, settings, words):
    with pytest.raises(ExplorerError, match=words):
        explorer.challenge(given, **settings)
