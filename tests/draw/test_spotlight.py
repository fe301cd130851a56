from explorer.draw.spotlight import spotlight_scene
from tests.support import small


def marks(scene):
    nodes = {node.title: node.status for node in scene.nodes.values() if node.status != "context"}
    edges = [
        (scene.nodes[key.source].title, scene.nodes[key.target].title)
        for key, edge in scene.edges.items()
        if edge.status == "involved"
    ]
    return nodes, edges


def branching():
    b, x = small.start()
    shared = b.op("abs", x)
    root, other = b.op("sin", shared), b.op("cos", shared)
    return b.finish(root, other), shared.op.id, root.op.id, other.op.id


def test_the_edge_from_a_wrong_producer_is_marked():
    graph, shared, root, _ = branching()
    scene = spotlight_scene(graph, [root], shared)
    assert marks(scene) == ({"sin": "matched", "abs": "involved"}, [("abs", "sin")])


def test_the_edge_to_another_reader_is_marked():
    graph, _, root, other = branching()
    scene = spotlight_scene(graph, [root], other)
    assert marks(scene) == ({"sin": "matched", "cos": "involved"}, [("abs", "cos")])


def test_an_op_can_be_its_own_culprit():
    graph, _, root, _ = branching()
    assert marks(spotlight_scene(graph, [root], root)) == ({"sin": "involved"}, [])


def test_a_crowd_of_neighbours_is_cut():
    b, x = small.start()
    graph = b.finish(*[b.op("sin", x) for _ in range(50)])
    scene = spotlight_scene(graph, [x.op.id])
    assert len(scene.nodes) + scene.nodes[x.op.id].hidden == 51
    assert len(scene.nodes) < 10
