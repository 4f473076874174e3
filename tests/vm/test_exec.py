"""`cachebudget exec` sizes the thread pool of Debian's numpy, which ignores quotas by itself."""

from guest import in_unit, run, unique

POOL_SIZE = """
import numpy, threadpoolctl
assert (numpy.ones((200, 200)) @ numpy.ones((200, 200)) == 200).all()
pool, = threadpoolctl.threadpool_info()
print(pool["internal_api"], pool["num_threads"])
"""


def pool_under_quota(*prefix):
    return run(*in_unit(unique("numpy"), "CPUQuota=450%"), *prefix, "python3", "-c", POOL_SIZE)


def test_openblas_alone_takes_every_cpu():
    assert pool_under_quota() == "openblas 8\n"


def test_exec_gives_openblas_the_quota():
    assert pool_under_quota("cachebudget", "exec", "--") == "openblas 4\n"


def test_exec_gives_openblas_a_share_of_the_quota():
    assert pool_under_quota("cachebudget", "exec", "--share", "2", "--") == "openblas 2\n"
