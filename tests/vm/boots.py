"""The guest's boots, with their kernel arguments.

A check runs in "v2" unless it is marked otherwise, as in @pytest.mark.boots("v2", "v1").
"""

BOOTS = {
    "v2": "",
    "v1": "systemd.unified_cgroup_hierarchy=0",
    "bare": "",  # the only one that starts with nothing installed
}
