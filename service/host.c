#include "service/host.h"

#include <string.h>

#include "core/basics/text.h"
#include "core/basics/util.h"
#include "core/cgroups/namespace.h"

#define PROBE_ATTEMPTS 3

void host_report_faults(struct host *host) {
    if (host->tree.refusal)
        log_limited(&host->refusals, NULL, "ignoring %s", refusal_text(&host->tree).text);
    tree_forget_faults(&host->tree);
}

/* CPUs that come or go during a probe leave it inconsistent, so it is then made again. */
static int probe_until_stable(struct tree *tree, struct machine *machine) {
    struct online before, after;

    probe_online(tree, &after);
    for (unsigned attempt = 0; attempt < PROBE_ATTEMPTS; attempt++) {
        before = after;
        if (probe_machine(tree, &before, machine, NULL) < 0)
            return -ENOMEM;
        probe_online(tree, &after);
        if (cpuset_equal(&before.cpus, &after.cpus))
            return tree->ran_out ? -EMFILE : 0;
    }
    return -EAGAIN;
}

static void warn_of_guess(struct host *host) {
    if (host->warned_of_guess || !machine_has_guessed_sizes(&host->machine))
        return;
    host->warned_of_guess = true;
    log_warning("sysfs gives no size for some caches, so those are guessed; `cachebudget measure` "
                "prints the [cache] lines that set them");
}

static int replace_machine(struct host *host) {
    CLEANUP(machine_release) struct machine machine = {0};
    struct policy policy;

    int r = probe_until_stable(&host->tree, &machine);
    host->unsettled = true;
    if (r < 0 && r != -EAGAIN && !host->machine.cpus_guessed) { /* it stays, as a guess */
        host->machine.cpus_guessed = true;
        host->revision++;
    }
    if (r < 0)
        return r;
    config_policy(&host->config, NULL, &policy);
    machine_apply_policy(&machine, &policy);

    host->unsettled = !machine_equal(&machine, &host->machine);
    if (!host->unsettled)
        return 0;
    struct machine old = host->machine;
    host->machine = machine;
    machine = old;

    unsigned possible = probe_possible_cpus(&host->tree);
    host->cpu_capacity = MAX(host->cpu_capacity, MAX(possible, host->machine.cpu_count));
    host->revision++;
    warn_of_guess(host);
    return 0;
}

void host_check_resctrl(struct host *host) {
    CLEANUP(resctrl_release) struct resctrl resctrl = {0};

    host_report_faults(host);
    resctrl_read(&host->tree, &host->machine, &resctrl);
    if (host->tree.ran_out || resctrl_equal(&resctrl, &host->resctrl))
        return;
    struct resctrl old = host->resctrl;
    host->resctrl = resctrl;
    resctrl = old;
    host->revision++;
}

void host_probe(struct host *host) {
    host_report_faults(host);
    replace_machine(host);
    host_check_resctrl(host);
}

static bool is_known(const struct host *host, const struct cpuset *online) {
    struct cpuset known;

    machine_online(&host->machine, &known);
    return cpuset_equal(online, &known);
}

void host_check(struct host *host) {
    struct online online;

    probe_online(&host->tree, &online);
    if (host->unsettled || !is_known(host, &online.cpus))
        host_probe(host);
    else
        host_check_resctrl(host);
}

void host_check_online(struct host *host) {
    struct cpuset online;

    if (tree_read_cpus(&host->tree, SYSFS_CPU "/online", &online) == 0 && !is_known(host, &online))
        host_probe(host);
}

static int read_mounts(struct host *host) {
    CLEANUP(mounts_release) struct mounts mounts = {0};

    int r = mounts_read(&host->tree, &mounts);
    if (r == 0)
        r = mounts_leave_namespace(&host->tree, &mounts);
    if (r < 0 || host->tree.ran_out)
        return r < 0 ? r : -EMFILE;
    mounts_release(&host->mounts);
    host->mounts = mounts;
    mounts = (struct mounts){0};
    return 0;
}

bool host_reread_mounts(struct host *host) {
    if (monotonic_ns() - host->mounts_read_ns < UINT64_C(1000000000))
        return false;
    host->mounts_read_ns = monotonic_ns();
    return read_mounts(host) == 0;
}

int host_load(struct host *host) {
    struct config_error error;
    struct stat status;

    int r = tree_stat_directory(&host->tree, "", &status);
    if (host->tree.root && r < 0) {
        log_error("--root %s: %s", host->tree.root, strerror(-r));
        return r;
    }
    r = config_load(&host->config, host->config_path, host->tree.root, &error);
    if (r < 0) {
        log_error("%s", error.text);
        return r;
    }

    read_mounts(host);
    while ((r = replace_machine(host)) == -EAGAIN)
        continue;
    if (host->tree.refusal) {
        log_error("%s", refusal_text(&host->tree).text);
        return host->tree.refusal;
    }
    if (r < 0)
        log_error("cannot read the machine: %s", strerror(-r));
    else if (host->mounts.count == 0)
        log_info("no cgroup file system is mounted, so no limits are seen");
    return r;
}

int host_reload(struct host *host) {
    struct config_error error;

    if (config_load(&host->config, host->config_path, host->tree.root, &error) < 0) {
        log_error("%s; keeping the previous configuration", error.text);
        return -EINVAL;
    }
    read_mounts(host);
    host_probe(host);
    log_info("reloaded the configuration");
    return 0;
}

void host_release(struct host *host) {
    tree_release(&host->tree);
    config_release(&host->config);
    mounts_release(&host->mounts);
    machine_release(&host->machine);
    resctrl_release(&host->resctrl);
}
