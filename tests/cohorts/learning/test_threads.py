from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from threadpoolctl import threadpool_info

import idml_widget as iw
from idml_widget.cohorts.learning import basis, threads
from idml_widget.progress import finish
from tests.cohorts.studies import journeys, teach


@pytest.mark.parametrize("count", [1, 9, 10, 11, 95])
def test_blocks_cover_every_row_once_and_in_order(count):
    rows = np.arange(count)
    parts = finish(threads.in_blocks(lambda block: rows[block], count, 10, ""))
    assert np.concatenate(parts).tolist() == rows.tolist()


def test_the_number_of_cores_changes_no_result(monkeypatch):
    monkeypatch.setattr(basis, "BLOCK", 50)
    embeddings = []
    for cores in (1, 3):
        monkeypatch.setattr(threads, "cpu_count", lambda cores=cores: cores)
        embeddings.append(teach(iw.CohortModel(3).fit(journeys(200)), "course").refine().embedding_)
    np.testing.assert_array_equal(*embeddings)


def test_the_blas_limit_is_lifted_by_another_thread_than_set_it():
    def limits():
        return [pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"]

    before, first, second = limits(), threads.one_thread(), threads.one_thread()
    with ThreadPoolExecutor(1) as other:
        first.__enter__()
        other.submit(second.__enter__).result()
        first.__exit__(None, None, None)
        assert set(other.submit(limits).result()) == {1}
        other.submit(second.__exit__, None, None, None).result()
        assert limits() == before
