"""A run keeps to one BLAS thread, and to small seeded inputs."""

import numpy as np
from threadpoolctl import threadpool_info, threadpool_limits

import explorer
from explorer.threads import one_blas_thread


def blas_threads():
    return {each["num_threads"] for each in threadpool_info() if "numpy" in each["filepath"]}


def test_the_last_to_leave_gives_the_setting_back():
    with threadpool_limits(2, "blas"):
        with one_blas_thread:
            with one_blas_thread:
                assert blas_threads() == {1}
            assert blas_threads() == {1}
        assert blas_threads() == {2}


def test_a_large_seeded_input_has_one_sample():
    def batch(size):
        b = explorer.Builder()
        graph = b.finish(b.op("relu", b.input("x", [-1, 3, size, size])))
        return np.shape(explorer.run(graph)[0])[0]

    assert (batch(32), batch(640)) == (2, 1)
