"""The scene around an op that a rule looked at, with what stood in the rule's way marked."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import islice

from explorer.draw.scene import Scene, capture, neighbours
from explorer.ir import Graph

_MAX_MATCHED = 12
_MAX_NEIGHBOURS = 4


def spotlight_scene(graph: Graph, matched: Sequence[int], culprit: int | None = None) -> Scene:
    """The ops `matched`, the root first, and their neighbours. The root may be the `culprit`."""
    ops = graph.ops_by_id
    ids = dict.fromkeys(id_ for id_ in matched[:_MAX_MATCHED] if id_ in ops)
    centres = list(ids)
    links: list[int] = []
    if culprit in ops and culprit not in ids and centres:
        links = _links(graph, centres[0], culprit)
        ids.update(dict.fromkeys([*links, culprit]))
    for centre in list(ids):
        fresh = (other.id for other in neighbours(ops[centre]) if other.id not in ids)
        ids.update(dict.fromkeys(list(islice(fresh, _MAX_NEIGHBOURS))))
    scene = capture(graph, ids)
    for id_ in centres:
        scene.nodes[id_].status = "matched"
    if culprit in scene.nodes:
        scene.nodes[culprit].status = "involved"
        at_fault = [{culprit, other} for other in links or centres]
        for key, edge in scene.edges.items():
            if {key.source, key.target} in at_fault:
                edge.status = "involved"
    return scene


def _links(graph: Graph, root: int, culprit: int) -> list[int]:
    """The op between the two, if they are not neighbours: a shared producer, for one."""
    near_root, near_culprit = (_touching(graph, id_) for id_ in (root, culprit))
    return [] if culprit in near_root else [id_ for id_ in near_root if id_ in near_culprit][:1]


def _touching(graph: Graph, id_: int) -> list[int]:
    """Unlike `neighbours`, it counts constants."""
    op = graph.ops_by_id[id_]
    producers = [value.op.id for value in op.inputs if value is not None and value.op]
    return [*producers, *(user.id for value in op.outputs for user in value.users)]
