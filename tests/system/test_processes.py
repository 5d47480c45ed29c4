import gc
import os
import sys
import time

import joblib
import pytest

from zoo.system.processes import import_for_good, serve


def test_a_worker_whose_memory_grows_is_not_replaced():
    def job(megabytes):
        vars(os).setdefault("kept", []).append(b"x" * megabytes * 10**6)
        # The pool looks at a worker's memory at most once a second.
        time.sleep(1.1)
        return os.getpid()

    pool = joblib.Parallel(2, batch_size=1, initializer=serve, initargs=(os.getpid(),))
    assert len(set(pool(joblib.delayed(job)(size) for size in (0, 0, 320, 320, 0, 0)))) == 2


def test_a_lasting_import_is_not_walked_and_leaves_the_collector_on(tmp_path, monkeypatch):
    (tmp_path / "lasting.py").write_text("import gc\nTABLE = [gc.isenabled()]\n")
    (tmp_path / "faulty.py").write_text("raise ValueError\n")
    monkeypatch.syspath_prepend(tmp_path)
    import_for_good("lasting")
    table = sys.modules.pop("lasting").TABLE
    assert table == [False] and not any(each is table for each in gc.get_objects())
    with pytest.raises(ValueError):
        import_for_good("faulty")
    assert gc.isenabled()
