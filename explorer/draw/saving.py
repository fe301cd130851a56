"""A step's or a graph's picture as the content of an SVG, PNG or DOT file."""

from __future__ import annotations

import io
import re
from collections.abc import Collection, Sequence
from functools import cache
from math import sqrt

from explorer.draw.dot import scenes_dot
from explorer.draw.pairing import draw_step
from explorer.draw.pictures import caption, graph_svg, portable_stylesheet, step_svg
from explorer.draw.scene import capture, is_foldable
from explorer.errors import ExplorerError
from explorer.ir import Graph
from explorer.rewrite import Cursor

MEDIA_TYPES = {"svg": "image/svg+xml", "png": "image/png", "dot": "text/vnd.graphviz"}

# Sharp on a dense screen, unless that makes more pixels than viewers open.
_ZOOM = 2.0
_MAX_PIXELS = 64_000_000
_MAX_SIDE = 32_000


def step_picture(
    cursor: Cursor,
    index: int,
    format_: str,
    involved: Collection[int] = (),
    expanded: Sequence[int] = (),
    verdict: str | None = None,
) -> bytes:
    """`format_` is a key of `MEDIA_TYPES`. This moves the cursor."""
    if format_ != "dot":
        return _encoded(step_svg(cursor, index, involved, verdict, expanded), format_)
    (before, after), _, left_out = draw_step(cursor, index, involved, expanded)
    title = " ".join(caption(cursor, index, verdict, left_out))
    return scenes_dot(title, before=before, after=after).encode()


def graph_picture(graph: Graph, format_: str) -> bytes:
    """DOT needs no layout, so it takes a graph of any size."""
    if format_ != "dot":
        return _encoded(graph_svg(graph), format_)
    scene = capture(graph, {op.id for op in graph if not is_foldable(op)})
    return scenes_dot(graph.name, op=scene).encode()


def _encoded(svg: str, format_: str) -> bytes:
    if format_ == "svg":
        return svg.encode()
    if not _has_font():
        raise ExplorerError(
            "A PNG needs a monospaced font, and none was found. Install one, for example with "
            "`apt install fonts-dejavu-core`, or save as .svg."
        )
    width, height = (max(int(size), 1) for size in re.findall(r'(?:width|height)="(\d+)"', svg)[:2])
    zoom = min(_ZOOM, sqrt(_MAX_PIXELS / (width * height)), _MAX_SIDE / max(width, height))
    return _rasterised(svg, zoom)


def _rasterised(svg: str, zoom: float) -> bytes:
    import resvg_py

    return bytes(resvg_py.svg_to_bytes(svg, zoom=zoom, monospace_family="Liberation Mono"))


@cache
def _has_font() -> bool:
    """Without one, the renderer leaves out all the text and says nothing."""
    from PIL import Image

    probe = (
        '<svg xmlns="http://www.w3.org/2000/svg" class="px-drawing" width="20" height="20">'
        f'<style>{portable_stylesheet()}</style><text y="15">M</text></svg>'
    )
    return Image.open(io.BytesIO(_rasterised(probe, 1))).getbbox() is not None
