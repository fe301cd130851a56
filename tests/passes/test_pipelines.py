import pytest

from explorer import ExplorerError
from explorer.passes import PASSES, PIPELINES, choose_passes


def test_the_default_is_quant_then_clean_then_bf16():
    assert choose_passes(None) == [*PIPELINES["quant"], *PIPELINES["clean"], *PIPELINES["bf16"]]


def test_names_pipelines_passes_and_rules_mix():
    clean = PASSES["identity_op_clean_pass"]
    chosen = choose_passes(["quant, Identity-Op-Clean", clean, clean.rules[0]])
    assert chosen[:4] == [*PIPELINES["quant"], clean, clean]
    assert list(chosen[4].rules) == [clean.rules[0]]


@pytest.mark.parametrize(
    ("choice", "message"), [("bf61", "Did you mean 'bf16'"), (3, "3 is not a pass")]
)
def test_a_bad_choice_is_refused(choice, message):
    with pytest.raises(ExplorerError, match=message):
        choose_passes(choice)
