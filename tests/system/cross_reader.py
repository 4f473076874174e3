"""A client built for another platform against this one's daemon. `make test-cross` sets $READER."""

import os


def test_reader_agrees_with_the_native_client(daemon, root):
    # CPUs past 64 and sizes past 32 bits show a long or a size_t where a fixed width belongs.
    root.machine(cores=18, sizes=("32K", "1024K", "5G"))
    root.cgroup("/job", cpus="3,30-33,62-71", quota=2.5)
    daemon.start()
    native = daemon.watch("/job")
    reader = daemon.client("/job", *os.environ["READER"].split())

    for quota in 2.5, 50000:
        root.cgroup("/job", quota=quota)
        seen = reader.until(source="daemon", quota=quota)
        assert seen.items() <= native.until(source="daemon", quota=quota).items()
    assert (seen["threads"], seen["l3"]["reach"]) == (15, 10 << 30)

    daemon.stop()
    reader.until(source="stale")
    daemon.start()
    reader.until(source="daemon", threads=15)
