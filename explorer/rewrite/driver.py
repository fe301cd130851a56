"""Applies a pass's rules in the order that Paddle's greedy driver does."""

from __future__ import annotations

import traceback
from collections.abc import Sequence

from explorer.ir import Block, Graph, Op
from explorer.rewrite.edit import Edit
from explorer.rewrite.editor import BrokenGraph
from explorer.rewrite.history import History, PassRun, Refusal, Rewrite
from explorer.rewrite.match import Match, Refused
from explorer.rewrite.rule import Pass, Rule
from explorer.rewrite.switches import Switch, Switchboard

# Rules that keep waking each other never finish a scan. No sound pass comes near this.
_MAX_REWRITES_PER_OP = 50


class _Halt(Exception):
    """The pass cannot go on. Its last step says why."""


def run_pass(history: History, pass_: Pass, off: Sequence[Switch] = ()) -> PassRun:
    run = PassRun(pass_, len(history.rewrites), len(history.rewrites))
    history.runs.append(run)
    try:
        _Driver(history, run, off).rewrite_block(history.result.block)
    except _Halt:
        run.notes.append("The pass stopped early, at its last step.")
    finally:
        run.stop = len(history.rewrites)
    if not run.converged:
        run.notes.append(
            f"The pass did not converge: its rules undo each other, and the result is the state "
            f"after scan {pass_.scans}, where Paddle also stops."
        )
    return run


def attempt(rule: Rule, match: Match) -> None:
    """Run `rule` at the match's root. If it refuses or raises, the graph is as it was."""
    try:
        replacement = rule.function(match.root, match)
        if replacement is not None:
            match.replace(match.root.output, replacement)
            match.erase_unused(match.matched)
    except BaseException:
        match.edit.undo(match.graph)
        raise


class _Driver:
    def __init__(self, history: History, run: PassRun, off: Sequence[Switch]) -> None:
        self.graph: Graph = history.result
        self.rewrites = history.rewrites
        self.run = run
        self.switchboard = Switchboard(history, off) if off else None
        self.scan = 0
        self.limit = len(self.rewrites) + _MAX_REWRITES_PER_OP * (len(self.graph) + 10)
        self._rules_by_op: dict[str, list[Rule]] = {}
        self._last_reasons: dict[tuple[int, Rule], str] = {}

    def rewrite_block(self, block: Block) -> None:
        """Scan until nothing changes, then do the same for each nested block."""
        for scan in range(1, self.run.pass_.scans + 1):
            self.scan, count = scan, len(self.rewrites)
            self._scan(block)
            if len(self.rewrites) == count:
                break
        else:
            self.run.converged &= self.run.pass_.scans == 1
        for op in [op for op in block if op.blocks]:
            for nested in op.blocks:
                self.rewrite_block(nested)

    def _scan(self, block: Block) -> None:
        # A stack without duplicates. New ops are not on it: they wait for the next scan.
        stack = dict.fromkeys(reversed(list(block)))
        while stack:
            root, _ = stack.popitem()
            for op, revisit in self._visit(root):
                if revisit:
                    stack.setdefault(op)
                else:
                    stack.pop(op, None)

    def _visit(self, op: Op) -> list[tuple[Op, bool]]:
        if op.name not in self._rules_by_op:
            self._rules_by_op[op.name] = [r for r in self.run.pass_.rules if r.applies_to(op.name)]
        for rule in self._rules_by_op[op.name]:
            match = Match(self.graph, op)
            try:
                self._require_on(rule, match)
                attempt(rule, match)
            except Refused as refused:
                self._keep_refusal(rule, match, refused)
                if match.edit:
                    # Undoing an erasure makes a new object, so any that are waiting are stale.
                    return [(each, False) for each, revisit in match.agenda if not revisit]
                continue
            except Exception as error:
                self._halt(rule, op, _describe(error))
            if match.edit:
                self._keep_rewrite(rule, match)
                return match.agenda
        return []

    def _require_on(self, rule: Rule, match: Match) -> None:
        board = self.switchboard
        if board and (objection := board.objection(self.run.name, rule, match.root.id)):
            match.refuse(objection)

    def _keep_rewrite(self, rule: Rule, match: Match) -> None:
        self.rewrites.append(
            Rewrite(
                self.run.name,
                rule.pattern,
                match.summary or rule.doc or f"{rule.name} rewrites {match.root.label}.",
                match.edit,
                tuple([op.id for op in match.matched]),
                tuple(match.notes),
                tuple(match.facts),
                rule,
                self.scan,
            )
        )
        if len(self.rewrites) > self.limit:
            count = len(self.rewrites) - self.run.start
            self._halt(rule, match.root, f"it was still matching after {count:,} steps")

    def _keep_refusal(self, rule: Rule, match: Match, refused: Refused) -> None:
        op = match.root.id
        if self._last_reasons.get((op, rule)) != refused.reason:
            self._last_reasons[op, rule] = refused.reason
            culprit = None if refused.culprit is None else refused.culprit.id
            refusal = Refusal(op, rule, refused.reason, match.progress, culprit, len(self.rewrites))
            self.run.refusals.append(refusal)

    def _halt(self, rule: Rule, op: Op, problem: str) -> None:
        text = f"{rule.name} failed at {op.label}: {problem}."
        matched = (op.id,) if op.id in self.graph.ops_by_id else ()
        self.rewrites.append(
            Rewrite(self.run.name, rule.pattern, text, Edit(), matched, rule=rule, failure=text)
        )
        raise _Halt


def _describe(error: Exception) -> str:
    if isinstance(error, BrokenGraph):
        return str(error)
    # The frames are the driver's, `attempt`'s, then the rule's own.
    frames = traceback.extract_tb(error.__traceback__)
    line = frames[min(2, len(frames) - 1)].line
    return f"it raised {type(error).__name__}: {error}" + (f", in `{line}`" if line else "")
