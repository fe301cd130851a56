"""Rules, the driver that applies them, and the edits that they make."""

from explorer.rewrite.driver import run_pass
from explorer.rewrite.edit import Edit, Effect
from explorer.rewrite.history import Cursor, History, PassRun, Refusal, Rewrite, ThreadCursor
from explorer.rewrite.match import Match
from explorer.rewrite.rule import Pass, Rule, rule

__all__ = [
    "Cursor",
    "Edit",
    "Effect",
    "History",
    "Match",
    "Pass",
    "PassRun",
    "Refusal",
    "Rewrite",
    "Rule",
    "ThreadCursor",
    "rule",
    "run_pass",
]
