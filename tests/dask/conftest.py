import pytest

from tests.dask.clusters import local_cluster


@pytest.fixture(scope="package")
def client():
    with local_cluster(2) as client:
        yield client
