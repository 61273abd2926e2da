import pytest


@pytest.fixture
def save(tmp_path):
    def save(content):
        path = tmp_path / "table"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save
