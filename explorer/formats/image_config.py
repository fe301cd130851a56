"""The `inference.yml` or `infer_cfg.yml` that says how a model's images are prepared."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from explorer.errors import ExplorerError
from explorer.formats.image_steps import SEGMENTATION_STEPS, STEPS, Picture, find_step
from explorer.limits import MAX_CONFIG_BYTES

_REMEDY = "Correct the file, or give size, mean and std yourself."


class ConfigStep(NamedTuple):
    name: str
    function: Callable[..., None] | None
    settings: Mapping[str, Any]


class ImageConfig(NamedTuple):
    file: str
    steps: list[ConfigStep]

    @property
    def unknown(self) -> list[str]:
        return list(dict.fromkeys(step.name for step in self.steps if step.function is None))

    def apply(self, picture: Picture) -> None:
        for name, function, settings in self.steps:
            try:
                if function:
                    function(picture, **settings)
            except (TypeError, ValueError, ArithmeticError, AttributeError, LookupError):
                raise ExplorerError(
                    f"Cannot apply {name} in {self.file} to an image of {picture.size[0]} by "
                    f"{picture.size[1]}: its settings are {dict(settings)!r:.200}. {_REMEDY}"
                ) from None


def read_image_config(file: str, content: bytes) -> ImageConfig | None:
    """None if it lists no steps, as that of a language model does not."""
    document = _parsed(file, content)
    lists = {
        ("PreProcess", "transform_ops"): STEPS,
        ("Preprocess",): STEPS,
        ("Deploy", "transforms"): SEGMENTATION_STEPS,
    }
    for keys, known in lists.items():
        entries = document
        for key in keys:
            entries = entries.get(key) if isinstance(entries, dict) else None
        if isinstance(entries, list) and entries:
            named = (_named(entry, file) for entry in entries)
            return ImageConfig(file, [ConfigStep(n, find_step(n, known), s) for n, s in named])
    return None


def _parsed(file: str, content: bytes) -> Any:
    import yaml

    class Loader(yaml.SafeLoader):
        """Exporters leave Python's tags on tuples and ordered dicts. No such tag is ever run."""

    def untagged(loader: Loader, _: str, node: yaml.Node) -> Any:
        return loader.construct_sequence(node) if isinstance(node, yaml.SequenceNode) else None

    if len(content) > MAX_CONFIG_BYTES:
        raise ExplorerError(f"{file} is over the limit of {MAX_CONFIG_BYTES >> 20} MiB. {_REMEDY}")
    Loader.add_multi_constructor("", untagged)
    try:
        return yaml.load(content, Loader)
    except (yaml.YAMLError, RecursionError, ValueError) as error:
        cause = " ".join(str(error).replace('in "<byte string>", ', "at ").split())
        raise ExplorerError(f"Cannot read {file}: {cause:.300}. {_REMEDY}") from None


def _named(entry: Any, file: str) -> tuple[str, Mapping[str, Any]]:
    """A step is written `{type: Name, ...}` or `{Name: {...}}`."""
    if isinstance(entry, str):
        return entry, {}
    if isinstance(entry, dict) and "type" in entry:
        return str(entry["type"]), {key: item for key, item in entry.items() if key != "type"}
    if isinstance(entry, dict) and len(entry) == 1:
        ((name, settings),) = entry.items()
        if isinstance(settings, dict | None):
            return str(name), settings or {}
    raise ExplorerError(f"Cannot read {file}: {entry!r:.100} is not a step. {_REMEDY}")
