"""Applies a pass's rules in the order that Paddle's greedy driver does."""

from __future__ import annotations

import traceback
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import NoReturn

from explorer.allocation import collector_paused
from explorer.errors import ExplorerError
from explorer.ir import Block, Graph, Op
from explorer.ir.traits import INPUT_OPS, OUTPUT_OPS
from explorer.progress import pulse
from explorer.rewrite.edit import Edit
from explorer.rewrite.editor import BrokenGraph
from explorer.rewrite.guard import Guard
from explorer.rewrite.history import History, PassRun, Refusal, Rewrite
from explorer.rewrite.match import Match, Refused
from explorer.rewrite.near_names import as_written, near_names
from explorer.rewrite.rule import Pass, Rule
from explorer.rewrite.switches import Switch, Switchboard
from explorer.rewrite.watchdog import OutOfTime, Watchdog

# Rules that keep waking each other never finish a scan. No sound pass comes near this.
_MAX_REWRITES_PER_OP = 50
# A user's rule that runs away is a common slip, and each step that it leaves has to be checked.
_MAX_USER_REWRITES_PER_OP = 4
_REACHED_EARLY = (
    "This op is in a loop or a branch, which Paddle fuses later. But an op that it reads has just "
    "changed, so this pass gets to it first, and the fusions will pass over it."
)


class _Halt(Exception):
    """The pass cannot go on. Its last step says why."""


def run_pass(
    history: History, pass_: Pass, off: Sequence[Switch] = (), only_at: int | None = None
) -> PassRun:
    """Append the pass's steps to `history`. With `only_at`, just that op is visited, once."""
    run = history.begin_run(pass_)
    kind = _Driver if pass_.is_builtin else _GuardedDriver
    try:
        with kind(history, history.result, run, off).running() as driver:
            driver.rewrite_graph(only_at)
    except _Halt:
        run.ending = "halted"
    finally:
        run.stop = len(history.rewrites)
    return run


def preview(history: History, graph: Graph, pass_: Pass, off: Sequence[Switch]) -> list[Rewrite]:
    """The step that each rule would make at each op of `graph`, a private graph of `history`."""
    kind, own = (_Driver, graph) if pass_.is_builtin else (_GuardedDriver, graph.copy())
    with kind(history, own, PassRun(pass_, 0, 0), off).running() as driver:
        return list(driver.preview())


def attempt(rule: Rule, graph: Graph, root: int) -> Match | None:
    """The match that a built-in rule would make at one op. `graph` is left as it was."""
    match = Match(graph, graph.ops_by_id[root])
    try:
        _apply(rule, match)
    except Exception:
        # As in a preview, a rule that raises has no match, just as one that refuses.
        return None
    match.edit.undo(graph)
    return match if match.edit else None


def _apply(rule: Rule, match: Match) -> None:
    try:
        replacement = rule.function(match.root, match)
        if replacement is not None:
            match.replace(match.root.output, replacement)
            # A user's rule never changes what the model takes or gives.
            match.erase_unused(match.matched, () if rule.is_builtin else INPUT_OPS | OUTPUT_OPS)
    except (OutOfTime, KeyboardInterrupt):
        # These can come while an op is half made. Failing to undo that must not hide them.
        with suppress(Exception):
            match.edit.undo(match.graph)
        raise
    except BaseException:
        if match.edit:
            match.edit.undo(match.graph)
        raise


class _Driver:
    def __init__(self, history: History, graph: Graph, run: PassRun, off: Sequence[Switch]) -> None:
        self.history = history
        self.graph = graph
        self.rewrites = history.rewrites
        self.run = run
        self.switchboard = Switchboard(history, off) if off else None
        self.scan = 1
        self.limit = len(self.rewrites) + _MAX_REWRITES_PER_OP * (len(self.graph) + 10)
        self._rules_by_op: dict[str, list[Rule]] = {}
        self._last_reasons: dict[tuple[int, Rule], str] = {}

    @contextmanager
    def running(self) -> Iterator[_Driver]:
        with collector_paused():
            yield self

    def rewrite_graph(self, only_at: int | None) -> None:
        if only_at is None:
            self.rewrite_block(self.graph.block)
        else:
            self._visit(self.graph.ops_by_id[only_at])

    def preview(self) -> Iterator[Rewrite]:
        ops = [op for op in self.graph if self.run.pass_.scans_block(op.block)]
        for id_, rule in [(op.id, rule) for op in ops for rule in self._rules_at(op)]:
            match = Match(self.graph, self.graph.ops_by_id[id_], self.history.pins)
            try:
                self._require_on(rule, match)
                self._attempt(rule, match)
            except Refused:
                continue
            except (Exception, SystemExit, OutOfTime):
                self._recover()
                continue
            if match.edit:
                yield self._rewrite_of(rule, match)
                self._undo(match.edit)

    def rewrite_block(self, block: Block) -> None:
        """Scan until nothing changes, then do the same for each nested block."""
        if self.run.pass_.scans_block(block):
            self._scan_until_settled(block)
        for op in [op for op in block if op.blocks]:
            for nested in op.blocks:
                self.rewrite_block(nested)

    def _scan_until_settled(self, block: Block) -> None:
        for scan in range(1, self.run.pass_.scans + 1):
            self.scan, count = scan, len(self.rewrites)
            self._scan(block)
            if len(self.rewrites) == count:
                return
        if self.run.pass_.scans > 1:
            self._run_out_of_scans(block)

    def _run_out_of_scans(self, block: Block) -> None:
        self.run.converged = False

    def _attempt(self, rule: Rule, match: Match) -> None:
        _apply(rule, match)

    def _scan(self, block: Block) -> None:
        # A stack without duplicates. New ops are not on it: they wait for the next scan.
        stack = dict.fromkeys(reversed(list(block)))
        while stack:
            root, _ = stack.popitem()
            if not self._rules_at(root):
                continue
            pulse()
            for op, revisit in self._visit(root):
                if revisit:
                    stack.setdefault(op)
                else:
                    stack.pop(op, None)

    def _recover(self) -> None:
        """A built-in rule that raises leaves the graph as it was."""

    def _undo(self, edit: Edit) -> None:
        edit.undo(self.graph)

    def _rules_at(self, op: Op) -> list[Rule]:
        if op.name not in self._rules_by_op:
            self._rules_by_op[op.name] = [r for r in self.run.pass_.rules if r.applies_to(op.name)]
        return self._rules_by_op[op.name]

    def _visit(self, op: Op) -> list[tuple[Op, bool]]:
        block = op.block
        for rule in self._rules_at(op):
            match = Match(self.graph, op, self.history.pins)
            try:
                self._require_on(rule, match)
                self._attempt(rule, match)
            except Refused as refused:
                self._keep_refusal(rule, match, refused)
                if match.edit:
                    # Undoing an erasure makes a new object, so any that are waiting are stale.
                    return [(each, False) for each, revisit in match.agenda if not revisit]
                continue
            except (Exception, SystemExit, OutOfTime) as error:
                key = error.args[0] if isinstance(error, KeyError) and error.args else None
                self._halt(rule, op, _describe(error, rule), key)
            if match.edit:
                if not self.run.pass_.scans_block(block):
                    match.note(_REACHED_EARLY)
                self._keep_rewrite(rule, match)
                return match.agenda
        return []

    def _require_on(self, rule: Rule, match: Match) -> None:
        board = self.switchboard
        if board and (objection := board.objection(self.run.name, rule, match.root.id)):
            match.refuse(objection)

    def _rewrite_of(self, rule: Rule, match: Match) -> Rewrite:
        return Rewrite(
            self.run.name,
            (rule.pattern,),
            match.summary or rule.doc or f"{rule.name} rewrites {match.root.label}.",
            match.edit,
            tuple([op.id for op in match.matched]),
            tuple(match.notes),
            tuple(match.facts),
            rule,
            self.scan,
        )

    def _keep_rewrite(self, rule: Rule, match: Match) -> None:
        self.rewrites.append(self._rewrite_of(rule, match))
        if len(self.rewrites) > self.limit:
            count = len(self.rewrites) - self.run.start
            self._halt(rule, match.root, f"it was still matching after {count:,} steps")

    def _keep_refusal(self, rule: Rule, match: Match, refused: Refused) -> None:
        op = match.root.id
        if self._last_reasons.get((op, rule)) != refused.reason:
            self._last_reasons[op, rule] = refused.reason
            culprit = None if refused.culprit is None else refused.culprit.id
            said = refused.reason, match.progress, culprit, len(self.rewrites)
            matched = tuple([each.id for each in match.matched])
            facts = refused.cause, refused.is_done, matched, refused.wish
            self.run.refusals.append(Refusal(op, rule, *said, *facts))

    def _halt(self, rule: Rule, op: Op, problem: str, key: object = None) -> NoReturn:
        text = f"{rule.name} failed at {op.label}: {problem}" + ("" if problem[-1] == "?" else ".")
        matched = (op.id,) if op.id in self.graph.ops_by_id else ()
        step = Rewrite(self.run.name, (rule.pattern,), text, Edit(), matched, rule=rule)
        self.rewrites.append(replace(step, failure=text, missing_key=key))
        raise _Halt


class _GuardedDriver(_Driver):
    """Runs a user's rules. Whatever they do, the steps that it keeps replay to its result."""

    def __init__(self, history: History, graph: Graph, run: PassRun, off: Sequence[Switch]) -> None:
        super().__init__(history, graph, run, off)
        self.guard = Guard(self.graph)
        self.watchdog = Watchdog()
        self.limit = len(self.rewrites) + _MAX_USER_REWRITES_PER_OP * (len(self.graph) + 25)
        self.is_overtime = False
        self.last_tried: tuple[Rule, Op] | None = None

    @contextmanager
    def running(self) -> Iterator[_Driver]:
        try:
            yield self
        finally:
            self.watchdog.close()
            self.guard.release()

    def rewrite_graph(self, only_at: int | None) -> None:
        super().rewrite_graph(only_at)
        if self.last_tried is None:
            self.run.remarks += _never_tried(self.run.pass_, self.graph)
            return
        try:
            self.guard.compare(self.graph)
        except BrokenGraph as error:
            self._halt(*self.last_tried, f"here or earlier in the pass, {error}")

    def _run_out_of_scans(self, block: Block) -> None:
        # The last scan may have finished the work. One more tells, and keeps nothing.
        self.is_overtime = True
        self._scan(block)
        self.is_overtime = False

    def _attempt(self, rule: Rule, match: Match) -> None:
        self.last_tried = rule, match.root
        try:
            self.watchdog.run(lambda: _apply(rule, match), rule.seconds)
        except Refused:
            self.guard.accept(match, Edit())
            raise
        if match.edit and (self.is_overtime or len(self.rewrites) >= self.limit):
            steps = len(self.rewrites) - self.run.start
            raise BrokenGraph(
                f"it was still matching after {steps:,} steps, in scan {self.scan}. "
                "Do the rules undo each other, or does one match what it builds?"
            )
        self.guard.accept(match, match.edit)

    def _recover(self) -> None:
        self.graph = self.guard.sound
        self.guard = Guard(self.graph)

    def _undo(self, edit: Edit) -> None:
        edit.undo(self.graph)
        edit.undo(self.guard.sound)

    def _halt(self, rule: Rule, op: Op, problem: str, key: object = None) -> NoReturn:
        self.history.result = self.graph = self.guard.sound
        super()._halt(rule, self.graph.ops_by_id.get(op.id, op), problem, key)


def _never_tried(pass_: Pass, graph: Graph) -> list[str]:
    roots = [as_written(root) for rule in pass_.rules for root in rule.roots]
    names = {op.name for op in graph}
    if any(rule.applies_to(op.name) for rule in pass_.rules for op in graph):
        return []
    near = [as_written(name) for rule in pass_.rules for name in near_names(rule, names)]
    hint = f" Did you mean {near[0]!r}?" if near else ""
    return [f"The graph has no {' or '.join(dict.fromkeys(roots))}, so no rule was tried.{hint}"]


def _describe(error: BaseException, rule: Rule) -> str:
    code = getattr(rule.function, "__code__", None)
    frames = traceback.extract_tb(error.__traceback__)
    lines = [frame.line for frame in frames if code and frame.filename == code.co_filename]
    where = f", in `{lines[-1]}`" if lines and lines[-1] else ""
    if isinstance(error, OutOfTime):
        return (
            f"it was still running after {rule.seconds:g} s{where}. "
            "If it needs longer, give @rule more `seconds`"
        )
    if isinstance(error, ExplorerError):
        text = str(error).removesuffix(".")
        return text[:1].lower() + text[1:] + where
    return f"it raised {type(error).__name__}: {error}{where}"
