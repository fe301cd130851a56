"""Pictures of steps and graphs: Graphviz places the boxes, and we write the SVG."""

from explorer.draw.pictures import graph_svg, step_svg

__all__ = ["graph_svg", "step_svg"]
