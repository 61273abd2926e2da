"""Values of any Arrow type as text."""

import json

import pyarrow as pa


def as_text(values: pa.ChunkedArray) -> pa.ChunkedArray:
    """Arrow's large strings, since its plain ones hold only 2 GB. Distinct values stay distinct."""
    if pa.types.is_dictionary(values.type):
        kind = values.type.value_type
        if pa.types.is_string(kind) or pa.types.is_large_string(kind):
            return values.cast(pa.dictionary(values.type.index_type, pa.large_string())).cast(pa.large_string())
        return as_text(values.cast(kind))
    if not (pa.types.is_nested(values.type) or isinstance(values.type, pa.BaseExtensionType) or _is_bytes(values.type)):
        return values.cast(pa.large_string())
    return pa.chunked_array([map(_spell, values.to_pylist())], pa.large_string())


def _is_bytes(kind: pa.DataType) -> bool:
    return "binary" in str(kind)


def _spell(value: object) -> str | None:
    if isinstance(value, list | dict):
        return json.dumps(value, ensure_ascii=False, default=_spell)
    if isinstance(value, bytes):  # some programs store their text so
        text = value.decode(errors="surrogateescape")
        return text if "".join(text.split()).isprintable() else f"0x{value.hex()}"
    return None if value is None else str(value)
