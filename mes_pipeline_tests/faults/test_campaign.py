"""The short campaign. `make faults` runs the long one."""

from mes_pipeline_tests.faults.campaign import campaign


def test_faults_leave_the_data_of_an_undisturbed_run(factory, tmp_path):
    with campaign(tmp_path / "plant", 1, factory) as it:
        it.strikes.overwrite()
        it.strikes.lose_commit("after")
        it.strikes.race(pause=1)
        it.strikes.kill_at("worker", "swapping")
        it.strikes.kill_at("mysql", "loading")
        it.strikes.kill_at("minio", "archived")
        it.strikes.kill_at("api", "delivered")
        for kind in ("postgres", "daemon", "code server"):
            it.strikes.kill(kind)
    assert it.problems == []
    assert it.strikes.kinds.total() == 10
    assert it.outcomes["completed"] > 10
    assert it.reader.looks > 10
