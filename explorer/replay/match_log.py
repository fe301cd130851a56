"""Reads each pass's matches from Paddle's verbose log.

The driver logs each op that it visits, and applies at most one pattern there. So the ops created
and destroyed between two visits are one match. An op's id is the ordinal of its `Create` line.
"""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field

from explorer.ir.traits import is_plumbing, kind_of
from explorer.replay.changes import Matched
from explorer.replay.groups import Partition

# One setting for the pass manager and the predictor, since another would cost another import.
_MODULES = "pattern_rewrite_driver=6,operation=10,rewrite_pattern=4,ir_printer=1"
VERBOSITY = {"GLOG_vmodule": _MODULES}

PASS_BEGINS = re.compile(r"--- Running (?:PIR|IR) pass \[(\w+)\]")
PASS_ENDS = "pir-explorer: pass ends"
_LINE = re.compile(
    r"\] (?:(?P<verb>Create|Destroy) Operation \[(?P<op>[^\]]*)\]: \{ptr = (?P<pointer>\w+)"
    r"|(?P<visit>PopFromWorklist)"
    r"|DRR pattern \((?P<pattern>.*)\) is matched"
    r"|--- detected \[(?P<count>\d+)"
    r"|(?P<restless>The pattern rewrite did not converge))"
    r"|^pir-explorer: pass (?P<mark>begins|ends)$",
    re.MULTILINE,
)


@dataclass
class LoggedMatch:
    """The names of the ops that one match created and destroyed, by Paddle's ids."""

    pattern: str = ""
    created: dict[int, str] = field(default_factory=dict)
    destroyed: dict[int, str] = field(default_factory=dict)

    def rebuilt(self) -> dict[int, int]:
        """New op → old op, if just one kind of op was taken down and put up again."""
        old, new = (
            {id_: kind_of(name) for id_, name in ops.items()}
            for ops in (self.destroyed, self.created)
        )
        common = Counter(old.values()) & Counter(new.values())
        is_alone = len(old) == len(new) == 1
        plumbing = {kind_of(name) for name in self.created.values() if is_plumbing(name)}
        kinds = [kind for kind in common if is_alone or kind not in plumbing]
        was, now = ([id_ for id_, kind in ops.items() if kind in kinds] for ops in (old, new))
        return {now[0]: was[0]} if len(was) == len(now) == 1 else {}


@dataclass
class PassLog:
    """`reported` is Paddle's own count of matches, which includes those that change nothing."""

    matches: list[LoggedMatch] = field(default_factory=list)
    reported: int = 0
    converged: bool = True


class LogReader:
    """Reads a log in pieces, each ending between two passes. It must start when the process did."""

    def __init__(self) -> None:
        self._ids: dict[str, int] = {}
        self._created = 0

    def read(self, text: str) -> list[PassLog]:
        """One entry for each pass that begins in this piece."""
        passes: list[PassLog] = []
        match = None
        for line in _LINE.finditer(text):
            if line["verb"] == "Create":
                self._created += 1
                self._ids[line["pointer"]] = self._created
            if line["count"] and passes:
                passes[-1].reported += int(line["count"])
            if line["mark"] or line["visit"] or line["count"]:
                if match and (match.created or match.destroyed):
                    passes[-1].matches.append(match)
                match = LoggedMatch() if line["visit"] and passes else None
                passes += [PassLog()] if line["mark"] == "begins" else []
            elif line["restless"] and passes:
                passes[-1].converged = False
            elif match and line["pattern"]:
                match.pattern = line["pattern"]
            elif match and line["verb"] == "Create":
                match.created[self._created] = line["op"]
            elif match and line["verb"]:
                id_ = self._ids.get(line["pointer"], 0)
                if match.created.pop(id_, None) is None:
                    match.destroyed[id_] = line["op"]
        return passes


def read_log(text: str) -> list[PassLog]:
    return LogReader().read(text)


def read_predictor_log(text: str) -> list[tuple[str, PassLog]]:
    """Each pass that a predictor began, by name. One is listed again for each nested block."""
    names = PASS_BEGINS.findall(text)
    marked = PASS_BEGINS.sub("\npir-explorer: pass begins\n", text)
    return list(zip(names, read_log(f"{marked}\n{PASS_ENDS}\n"), strict=True))


def resolve(log: PassLog, old: Mapping[int, int], new: Mapping[int, int]) -> list[Matched]:
    """The matches in terms of two graphs, given Paddle's id → the graph's id for each.

    Matches that share an op which is in neither graph are joined. A log that contradicts the
    graphs gives no matches at all.
    """
    sets: Partition[int] = Partition()
    makers: dict[int, int] = {}
    origins: dict[int, int] = {}
    for index, match in enumerate(log.matches):
        for id_ in match.destroyed:
            if id_ in new or not (id_ in old or id_ in makers):
                return []
            sets.join([index, makers.pop(id_, index)])
        makers |= dict.fromkeys(match.created, index)
        origins |= {now: origins.get(was, was) for now, was in match.rebuilt().items()}
    if makers.keys() & old.keys():
        return []
    members = defaultdict(list)
    for index in reversed(range(len(log.matches))):
        members[sets.find(index)].append(log.matches[index])
    return [_joined(each[::-1], old, new, origins) for each in reversed(members.values())]


def _joined(
    matches: list[LoggedMatch],
    old: Mapping[int, int],
    new: Mapping[int, int],
    origins: Mapping[int, int],
) -> Matched:
    added = [id_ for match in matches for id_ in match.created if id_ in new]
    return Matched(
        tuple(match.pattern for match in matches),
        tuple(old[id_] for match in matches for id_ in match.destroyed if id_ in old),
        tuple(new[id_] for id_ in added),
        {new[id_]: old[origins[id_]] for id_ in added if origins.get(id_) in old},
    )
