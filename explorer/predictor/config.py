"""Reads a caller's `paddle.inference.Config`, and leaves it and Paddle as they were."""

from __future__ import annotations

import multiprocessing
import os
import re
from pathlib import Path
from typing import Any, NamedTuple

from explorer.errors import ExplorerError
from explorer.formats.files import save
from explorer.formats.legacy.writer import write_legacy_program
from explorer.formats.locate import WEIGHTS_SUFFIX, is_legacy_program
from explorer.ir import Graph
from explorer.passes.targets import GENERAL_PASSES, Setup
from explorer.replay.older import in_version
from explorer.replay.pipeline import registered_name
from explorer.replay.process import tidy_error, workspace
from explorer.replay.requests import with_a_weight
from explorer.replay.scripts.configure import configure

# What hands the graph to another engine or changes it further, by the method that says it is on.
_UNFOLLOWED = {
    "tensorrt_engine_enabled": "TensorRT",
    "openvino_engine_enabled": "OpenVINO",
    "onnxruntime_enabled": "ONNX Runtime",
    "lite_engine_enabled": "Paddle Lite",
    "use_xpu": "the XPU",
}
_UNFOLLOWED_ROWS = {"use_cinn_compiler": "CINN", "memory_optim": "the reuse of memory"}
_BANNER = re.compile(rb"IRPrinting on builtin.module before (\w+) pass")
_SECONDS = 60


class ReadConfig(NamedTuple):
    """`files` are the arguments of `load`. `unfollowed` names settings that no replay follows."""

    files: tuple[str, str | None]
    setup: Setup
    unfollowed: tuple[str, ...]


def is_config(given: object) -> bool:
    return hasattr(given, "prog_file") and hasattr(given, "pass_builder")


def read_config(config: Any) -> ReadConfig:
    if _is_on(config, "model_from_memory"):
        raise ExplorerError("This Config holds its model in memory. Give it the model's files.")
    if not (program := config.prog_file() or config.model_dir()):
        raise ExplorerError("This Config has no model. Call config.set_model(program, weights).")
    engines = [name for method, name in _UNFOLLOWED.items() if _is_on(config, method)]
    summary = config.summary() if hasattr(config, "summary") else ""
    unfollowed = engines + [
        n for row, n in _UNFOLLOWED_ROWS.items() if re.search(rf"{row} +\| true", summary)
    ]
    setup = Setup(_target(config))
    is_pir = Path(program).is_file() and not is_legacy_program(Path(program))
    if not is_pir and _is_on(config, "new_ir_enabled"):
        unfollowed.append("enable_new_ir() on a .pdmodel file")
    # Another engine would take the empty model too, and might refuse it.
    can_ask = setup.runs_kernels and not engines
    if can_ask and (lists := _lists(config, setup, is_pir)):
        setup = _with_list(setup, *lists)
    else:
        unfollowed.append("any pass that the Config deletes (name those with delete_passes=)")
    weights = config.params_file() or None
    return ReadConfig((program, weights if _has_content(weights) else None), setup, (*unfollowed,))


def _is_on(config: Any, method: str) -> bool:
    """Each version has its own methods."""
    return bool(getattr(config, method, lambda: False)())


def _has_content(path: str | None) -> bool:
    """A model with no weights may still name a file for them."""
    return path is not None and Path(path).is_file() and Path(path).stat().st_size > 0


def _target(config: Any) -> str:
    if _is_on(config, "use_gpu"):
        return "gpu"
    if not _is_on(config, "mkldnn_enabled"):
        return "cpu"
    if _is_on(config, "mkldnn_int8_enabled"):
        return "int8"
    return "bf16" if any("bfloat16" in n for n in config.pass_builder().all_passes()) else "onednn"


def _lists(config: Any, setup: Setup, is_pir: bool) -> tuple[list[str], list[str]] | None:
    """The passes of the Config, and those of its target.

    No method tells which are deleted, so a copy optimises a program with no ops. A Config cannot
    be sent to another process, except by forking this one.
    """
    if "fork" not in multiprocessing.get_all_start_methods():
        return None
    with workspace() as folder:
        files = _empty_model(folder, is_pir)
        fork = multiprocessing.get_context("fork")
        child = fork.Process(target=_optimise_twice, args=(config, setup, files, folder))
        child.start()
        child.join(_SECONDS)
        child.kill()
        if (folder / "error").exists():
            raise ExplorerError(
                "Paddle cannot build a predictor from this Config, even for a model with no ops, "
                f"so one of its settings is at fault: {tidy_error((folder / 'error').read_text())}"
            )
        if not (folder / "done").exists():
            return None
        read = _printed_passes if is_pir else _drawn_passes
        return read(folder / "own"), read(folder / "usual")


def _empty_model(folder: Path, is_pir: bool) -> list[str]:
    program = folder / ("empty.json" if is_pir else "empty.pdmodel")
    if is_pir:
        save(with_a_weight(in_version(Graph(), 1)), program)
    else:
        program.write_bytes(write_legacy_program(Graph()))
        program.with_suffix(WEIGHTS_SUFFIX).touch()
    return [str(program), str(program.with_suffix(WEIGHTS_SUFFIX))]


def _optimise_twice(config: Any, setup: Setup, files: list[str], folder: Path) -> None:
    from paddle import inference

    os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
    try:
        config.set_model(*files)
        usual = configure(setup._asdict() | {"files": files})
        for name, each in (("own", config), ("usual", usual)):
            (folder / name).mkdir()
            os.chdir(folder / name)
            os.dup2(os.open("printed", os.O_WRONLY | os.O_CREAT), 1)
            each.switch_ir_debug(True)
            each.set_optim_cache_dir(str(folder / name))
            inference.create_predictor(each)
        (folder / "done").touch()
    except Exception as error:
        (folder / "error").write_text(str(error))
    finally:
        os._exit(0)


def _printed_passes(folder: Path) -> list[str]:
    names = _BANNER.findall((folder / "printed").read_bytes())
    return [registered_name(name.decode()) for name in names]


def _drawn_passes(folder: Path) -> list[str]:
    """The legacy predictor writes a numbered drawing after each pass."""
    parts = (path.stem.partition("_ir_") for path in folder.glob("*_ir_*.dot"))
    return [name for _, name in sorted((int(number), name) for number, _, name in parts)]


def _with_list(setup: Setup, own: list[str], usual: list[str]) -> Setup:
    deleted = tuple(dict.fromkeys(name for name in usual if name not in own))
    if own == [name for name in usual if name not in deleted]:
        return setup._replace(deleted=deleted)
    is_pir = GENERAL_PASSES[-1] in usual
    general = GENERAL_PASSES if is_pir else ()
    listed = tuple(name for name in own if name not in general)
    return setup._replace(deleted=tuple(n for n in deleted if n in general), listed=listed)
