import numpy as np
import pandas as pd
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp

from weald.estimators.pandas_forms import PANDAS_FORMS
from weald.model.file.values import FORMS, ValueReader, ValueWriter

ATOMS = st.one_of(
    *(st.none(), st.booleans(), st.integers(), st.floats(), st.text(st.characters(exclude_categories=())), st.binary()),
    *(st.dates(), st.datetimes(), st.times(), st.timedeltas(), st.uuids()),
)
DTYPES = st.one_of(
    *(hnp.boolean_dtypes(), hnp.integer_dtypes(), hnp.unsigned_integer_dtypes(), hnp.floating_dtypes()),
    *(hnp.datetime64_dtypes(), hnp.timedelta64_dtypes(), hnp.unicode_string_dtypes(), hnp.byte_string_dtypes()),
)


def through_a_file(value, forms=PANDAS_FORMS | FORMS):
    writer = ValueWriter()
    writer.forms = forms
    reader = ValueReader(writer.finish(writer.write(value)))
    reader.forms = forms
    return reader.read(reader.document)


@given(
    st.recursive(
        ATOMS, lambda inner: st.lists(inner) | st.tuples(inner, inner) | st.dictionaries(ATOMS, inner), max_leaves=8
    )
)
def test_plain_data_comes_back_with_its_types(value):
    # ISO 8601 cannot say which of a repeated hour is meant.
    assert repr(through_a_file(value)) == repr(value).replace(", fold=1", "")


@given(hnp.arrays(DTYPES, hnp.array_shapes(min_dims=0, min_side=0, max_side=3)))
def test_an_array_comes_back_with_its_type_and_shape(array):
    native = array.T.astype(array.dtype.newbyteorder("="))
    np.testing.assert_array_equal(through_a_file(array.T), native, strict=True)


def test_frames_and_series_come_back():
    frame = pd.DataFrame({"alpha": [0.5, np.nan], "leaves": [3, 1], "chosen": [True, False], 7: ["a", "b"]}, ["x", "y"])
    pd.testing.assert_frame_equal(through_a_file(frame), frame)
    pd.testing.assert_series_equal(through_a_file(frame["alpha"]), frame["alpha"])
