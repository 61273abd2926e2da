"""Files that are changed inside and then sealed again, so that only the checks behind the checksum can refuse them."""

import contextlib
import copy
import json
import struct
import warnings
import zlib

import pyarrow as pa

import weald
from tests.model import zoo
from weald.estimators.saving import from_bytes, to_bytes

HEADER = struct.Struct("<8sIQQ")
ODD_VALUES = [
    *(None, True, -1, 0, 1, 2, 255, 2**31, 2**32, 2**63, 10**400, 0.5, -1e308, float("nan"), [], [0], [[]], {}),
    *("", "x\x1b", "<f8", "<i4", "|O", "<U3", "<M8", "logit", "softmax", "log", "sorted", "median", "vote"),
    *("tree_sum", "tree_median", "linear_sum", "committee", "number", "category", "date", "load", "__class__"),
    *("DecisionTreeRegressor", "BaggingClassifier", "IntervalRegressor", {"float": ["inf"]}, {"unsaved": "x"}),
]
TAGS = [
    *("tuple", "set", "dict", "bytes", "timestamp", "duration", "date", "timedelta", "period", "interval", "uuid"),
    *("index", "series", "frame", "loss"),
]


def sealed(body):
    return body + struct.pack("<I", zlib.crc32(body))


def opened(data):
    """The document, in which each "part" is its unpacked bytes."""
    packed_size = HEADER.unpack_from(data)[2]
    document, parts = data[HEADER.size :][:packed_size], data[HEADER.size + packed_size :]

    def unpack(packed):
        return bytearray(pa.CompressedInputStream(pa.BufferReader(packed), "zstd").read())

    def with_part(node):
        return node | {"part": unpack(parts[slice(*node["part"])])} if "part" in node else node

    return json.loads(unpack(document), object_hook=with_part)


def closed(document, version=1):
    parts = bytearray()

    def add(part):
        start = len(parts)
        parts.extend(pa.compress(part, "zstd", asbytes=True))
        return [start, len(parts)]

    text = json.dumps(document, default=add).encode()
    packed = pa.compress(text, "zstd", asbytes=True)
    return sealed(HEADER.pack(b"\x89weald\r\n", version, len(packed), len(text)) + packed + parts)


def places(node):
    """Every (container, key) under a node."""
    for key in list(node) if isinstance(node, dict) else range(len(node)):
        yield node, key
        if isinstance(node[key], dict | list):
            yield from places(node[key])


def damage(document, below):
    """Make one change, as the calls of `below(n)`, which gives a number under n, dictate."""
    everywhere = list(places(document))
    parts = [node[key] for node, key in everywhere if isinstance(node[key], bytearray) and node[key]]
    node, key = everywhere[below(len(everywhere))]
    match below(8):
        case 0:
            del node[key]
        case 1 if type(node[key]) is int:
            node[key] += below(5) - 2
        case 2:
            other, other_key = everywhere[below(len(everywhere))]
            node[key] = copy.deepcopy(other[other_key])
        case 3:
            node[key] = {
                TAGS[below(len(TAGS))]: [node[key], copy.deepcopy(ODD_VALUES[below(len(ODD_VALUES))])][: 1 + below(2)]
            }
        case 4 | 5 if parts:
            part = parts[below(len(parts))]
            part[below(len(part))] = below(256) >> below(8)
        case _:
            node[key] = copy.deepcopy(ODD_VALUES[below(len(ODD_VALUES))])


def assert_refused_or_usable(data, X):
    """Nothing but a ValueError may come of a file, at loading or after."""
    try:
        model = from_bytes(data, "The file")
    except ValueError as error:
        message = str(error)
    else:
        for use in (zoo.responses, weald.explain, lambda model, _: to_bytes(model)):
            with warnings.catch_warnings(action="ignore"), contextlib.suppress(ValueError):
                use(model, X)
        return
    assert message.startswith("The file ")
    assert message.isprintable()
