"""drawing.css in the light theme, for renderers that know neither CSS variables nor `:is`."""

from __future__ import annotations

import re

_COMMENT = re.compile(r"/\*.*?\*/", re.DOTALL)
_RULE = re.compile(r"([^{}]+)\{([^{}]*)\}")
_FALLBACK = re.compile(r"var\(--px-[\w-]+, ([^()]+)\)")
_CHOICE = re.compile(r":is\(([^()]*)\)")
_SANS = '"Segoe UI", "Helvetica Neue", Arial, "Liberation Sans", "DejaVu Sans", sans-serif'


def portable(stylesheet: str) -> str:
    """A status's `--tone` is inherited as `color`, and its `--tint` goes straight to its box."""
    rules = []
    for selector, body in _RULE.findall(_FALLBACK.sub(r"\1", _COMMENT.sub("", stylesheet))):
        selectors = _spelt_out(selector.strip())
        if tint := re.search(r"--tint:([^;]+);", body):
            rules.append(f"{', '.join(f'{each} .px-box' for each in selectors)} {{fill:{tint[1]}}}")
        body = re.sub(r"--tint:[^;]+;|fill: var\(--tint\);", "", body)
        body = body.replace("--tone:", "color:").replace("var(--tone)", "currentColor")
        rules.append(f"{', '.join(selectors)} {{{' '.join(body.split())}}}")
    return "\n".join(rules).replace("system-ui, sans-serif", _SANS)


def _spelt_out(selector: str) -> list[str]:
    choice = _CHOICE.search(selector)
    if choice is None:
        return [selector]
    head, tail = selector[: choice.start()], selector[choice.end() :]
    return [each for one in choice[1].split(",") for each in _spelt_out(head + one.strip() + tail)]
