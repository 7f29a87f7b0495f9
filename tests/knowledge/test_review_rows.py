import json

from hypothesis import given
from hypothesis import strategies as st

from bot.knowledge.file.rows import REVIEW_FIELDS
from bot.knowledge.store.reviews import _pack_versions, _unpack_versions


@given(st.dictionaries(st.sampled_from(REVIEW_FIELDS), st.sampled_from(["0", "1 2020", "2"])))
def test_field_versions_are_read_back_from_either_format(versions):
    assert _unpack_versions(_pack_versions(versions)) == versions
    assert _unpack_versions(json.dumps(versions)) == versions
