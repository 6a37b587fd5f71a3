import numpy as np
from numba.core import caching

from idml_widget.rules.counting.compiled import kernel


def test_a_kernel_works_where_no_folder_can_be_written_to(monkeypatch):
    def refuse(_):
        raise PermissionError("read-only file system")

    def double(values):
        values[0] *= 2

    monkeypatch.setattr(caching._CacheLocator, "ensure_cache_path", refuse)
    values = np.array([21])
    kernel(double)(values)
    assert values[0] == 42
