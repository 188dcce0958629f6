import math

import pytest

from fastw2v import _threads


@pytest.mark.parametrize(
    ("groups", "files", "cores"),
    [
        ("0::/", {"cpu.max": "200000 100000"}, 2),
        ("0::/", {"cpu.max": "max 100000"}, math.inf),
        ("0::/a/b", {"a/cpu.max": "150000 100000", "a/b/cpu.max": "400000 100000"}, 1.5),
        ("3:cpu:/host/path", {"cpu/cpu.cfs_quota_us": "50", "cpu/cpu.cfs_period_us": "100"}, 0.5),
        ("3:cpu:/", {"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100"}, math.inf),
    ],
)
def test_the_quota_of_a_control_group(tmp_path, groups, files, cores):
    files = {f"sys/fs/cgroup/{name}": text for name, text in files.items()}
    for name, text in (files | {"proc/self/cgroup": f"9:memory:/\n{groups}"}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    assert _threads._cpu_quota(tmp_path) == cores


def test_all_cores_means_those_within_the_quota(monkeypatch):
    monkeypatch.setattr(_threads.os, "sched_getaffinity", lambda _: range(64), raising=False)
    monkeypatch.setattr(_threads, "_cpu_quota", lambda: 1.5)
    assert _threads.worker_count(-1) == 2
