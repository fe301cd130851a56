"""Small models in each format, seeded damage to their files, and all that a user does with one."""

import copy
import json
import random
import re
from contextlib import suppress

import explorer
from explorer import ExplorerError
from tests.support.legacy_programs import NAMES, write_case
from tests.support.random_graphs import random_graph

KINDS = ("json bytes", "json structure", "weights", "legacy bytes", "legacy structure", "text")

_NUMBERS = [0, 1, -1, 2, -2, 3, 7, -9, 2**31 - 1, 2**40, 2**70]
_ODD = [None, "", "<b>\"'\0\ud800", [], {}, True, 0.5, float("nan"), *_NUMBERS]
_ATTRS = [
    {"#": "0.a_str", "D": "x"},
    {"#": "0.a_i32", "D": -3},
    {"#": "0.a_f32", "VD": "NaN"},
    {"#": "0.a_bool", "D": True},
    {"#": "0.a_array", "D": []},
    {"#": "0.a_array", "D": [{"#": "0.a_str", "D": "x"}]},
    {"#": "1.a_dtype", "D": "float7"},
    {"#": "9.a_new", "D": 1},
]
_TYPES = [{"#": "NULL"}, {"#": "0.t_vec", "D": []}, {"#": "9.t_new"}]


def damaged_model(kind, seed, folder):
    """Write a model that has been damaged in a way of this kind, and give its path."""
    chance = random.Random(seed)
    if kind.startswith("legacy"):
        path = write_case(chance.choice(NAMES), folder)
    else:
        graph = random_graph(seed, motifs=chance.randint(1, 3), hazards=False)
        path = explorer.save(graph, folder / "model.json")
        if kind == "text":
            path = path.with_suffix(".txt")
            path.write_text(str(graph))
    target = path.with_suffix(".pdiparams") if kind == "weights" else path
    damage = {"json structure": _json, "legacy structure": _legacy, "text": _text}.get(kind, _bytes)
    target.write_bytes(damage(target.read_bytes() if target.exists() else bytes(20), chance))
    return path


def use(path, folder, draw=False):
    """Load, run, save, trace and check. Gives the trace, or None if the model was refused."""
    try:
        graph = explorer.load(path)
    except ExplorerError:
        return None
    str(graph).encode()
    with suppress(ExplorerError):
        explorer.run(graph)
    try:
        trace = explorer.trace(graph)
        trace.check()
    except ExplorerError:
        return None
    with suppress(ExplorerError):
        explorer.save(trace.result, folder / "saved.json")
    if draw:
        trace.to_html(folder / "trace.html", progress=lambda *_: None)
    return trace


def _bytes(content, chance):
    data = bytearray(content)
    for _ in range(chance.choice([1, 1, 2, 4])):
        at, size = chance.randrange(len(data) + 1), chance.choice([1, 1, 1, 4, 40])
        other = chance.randrange(len(content))
        pieces = [b"", chance.randbytes(size), content[other : other + size], b"\xff" * size, b"9"]
        data[at : at + size] = chance.choice(pieces)
    return bytes(data[: chance.randrange(len(data) + 1)] if chance.random() < 0.05 else data)


def _places(node):
    for key in list(node) if isinstance(node, dict) else range(len(node)):
        yield node, key
        if isinstance(node[key], dict | list):
            yield from _places(node[key])


def _json(content, chance):
    """Mostly changes that leave the file well formed, and the program senseless."""
    document = json.loads(content)
    places = list(_places(document["program"]))
    wanted = chance.choice(["AT", "TT", "%", "A", "I", "O", "ops", "name", "number", "any"])
    if wanted == "name":
        ops = [node for node, key in places if key == "I"]
        chance.choice(ops)["#"] = chance.choice(ops)["#"]
    elif wanted in ("number", "any"):
        numbers = [(node, key) for node, key in places if type(node[key]) is int and key != "%"]
        node, key = chance.choice(numbers if wanted == "number" else places)
        node[key] = chance.choice(_NUMBERS if wanted == "number" else _ODD)
    else:
        found = [(node, key) for node, key in places if key == wanted]
        node, key = chance.choice(found)
        if isinstance(node[key], list):
            _change_length(node[key], chance)
        else:
            others = [copy.deepcopy(other[key]) for other, _ in chance.choices(found, k=3)]
            node[key] = chance.choice(others + {"AT": _ATTRS, "TT": _TYPES}.get(key, [0]))
    return json.dumps(document).encode()


def _change_length(items, chance):
    if items and chance.random() < 0.3:
        items.append(copy.deepcopy(chance.choice(items)))
    elif items:
        del items[chance.randrange(len(items))]


def _legacy(content, chance):
    from explorer.formats.legacy.program_desc import message

    program = message("Program").FromString(content)
    block = chance.choice(program.blocks)
    op, other = chance.choice(block.ops), chance.choice(block.ops)
    change = chance.randrange(5)
    if change == 0:
        op.type = other.type
    elif change == 1 and op.attrs:
        chance.choice(op.attrs).kind = chance.randrange(8)
    elif change == 2 and block.variables:
        chance.choice(block.variables).type.dense.tensor.dims[:] = chance.choices(
            _NUMBERS[:-1], k=2
        )
    elif items := chance.choice([op.attrs, op.inputs, op.outputs, block.ops]):
        del items[chance.randrange(len(items))]
    return program.SerializeToString()


def _text(content, chance):
    if chance.random() < 0.25:
        return _bytes(content, chance)
    words = re.findall(r"%?[\w.]+|.|\n", content.decode())
    others = ["", "-5", "0", "99999999999", "[]", '""', "<<NULL TYPE>>", chance.choice(words)]
    at = chance.choice([at for at, word in enumerate(words) if word[-1].isalnum()])
    alike = [word for word in words if word[0] == words[at][0]]
    words[at] = chance.choice(chance.choice([others, alike]))
    return "".join(words).encode()
