import pytest

from explorer.widget import bundle


def test_every_module_is_in_the_widget_once():
    joined = bundle.widget_module()
    for path in set(bundle.STATIC.rglob("*.js")) - {bundle.STATIC / "export.js"}:
        assert joined.count(f'modules["{path.relative_to(bundle.STATIC).as_posix()}"] = ') == 1


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ('import { a } from "./a.js";', "import each other: a.js → a.js"),
        ("export default 1;", "not joined: export default 1;"),
        ('import { a as b } from "./other.js";', "not joined: import { a as b }"),
    ],
)
def test_what_cannot_be_joined_is_refused(tmp_path, source, message):
    (tmp_path / "a.js").write_text(source)
    with pytest.raises(ValueError, match=message):
        bundle.script("a.js", tmp_path)
