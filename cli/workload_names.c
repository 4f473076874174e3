#include "cli/workload_names.h"

#include <fcntl.h>

#include "cli/options.h"
#include "cli/output.h"

#define HEX "0123456789abcdef"
#define ID_LENGTH 64
#define SHORT_ID_LENGTH 12
#define UID_LENGTH_MIN 32 /* a static pod's has no dashes */
#define UID_LENGTH_MAX 36

struct id {
    char text[ID_LENGTH + 1]; /* empty for none */
};

/* `podUID`, or `kubepods-burstable-podUID.slice` with underscores for the UID's dashes. */
static struct id pod_uid(const char *part) {
    const char *mark = strstr(part, "-pod");
    const char *uid = starts_with(part, "pod") ? part + 3 : mark ? mark + 4 : "";
    size_t length = strspn(uid, HEX "-_");
    struct id id = {0};

    for (size_t i = 0; length >= UID_LENGTH_MIN && length <= UID_LENGTH_MAX && i < length; i++)
        id.text[i] = (char)(uid[i] == '_' ? '-' : uid[i]);
    return id;
}

/* `ID`, or `RUNTIME-ID.scope`. Podman's and CRI-O's monitors are named for their containers. */
static struct id container_id(const char *part) {
    const char *dash = strrchr(part, '-'), *start = dash ? dash + 1 : part;
    struct id id = {0};

    if (strspn(start, HEX) == ID_LENGTH && !strstr(part, "-conmon-"))
        memcpy(id.text, start, ID_LENGTH);
    return id;
}

bool is_pod(const char *cgroup) {
    return *pod_uid(strrchr(cgroup, '/') + 1).text;
}

/* A name that is not UTF-8 is left out. */
static void remember(struct workload_names *names, const char *id, const char *name) {
    json_object_set_new(names->by_id, id, json_string(name));
}

/* `NAMESPACE_POD_UID` */
static bool add_pod(void *names, const char *directory) {
    char namespace[256], pod[256], uid[256];

    if (sscanf(directory, "%255[^_]_%255[^_]_%255s", namespace, pod, uid) == 3) {
        AUTO_FREE char *name = format_text("%s/%s", namespace, pod);
        remember(names, uid, name);
    }
    return false;
}

/* `POD_NAMESPACE_CONTAINER-ID.log` */
static bool add_pod_container(void *names, const char *file) {
    char pod[256], namespace[256], rest[256];

    if (sscanf(file, "%255[^_]_%255[^_]_%255s", pod, namespace, rest) == 3 && strchr(rest, '-')) {
        AUTO_FREE char *name =
            format_text("%s/%s/%.*s", namespace, pod, (int)(strrchr(rest, '-') - rest), rest);
        remember(names, container_id(rest).text, name);
    }
    return false;
}

static void read_directory(struct workload_names *names, const char *path, entry_test *add) {
    AUTO_CLOSE int fd = tree_open(&names->tree, path, O_DIRECTORY);

    check_shortage(-fd);
    directory_find(fd, add, names);
}

static json_t *read_json(struct workload_names *names, const char *path) {
    int r = tree_read(&names->tree, path, TREE_TABLE);

    check_shortage(-r);
    return r < 0 ? NULL : json_loads(names->tree.text, 0, NULL);
}

void workload_names_read(struct workload_names *names) {
    *names = (struct workload_names){.tree.root = options.root, .by_id = json_object()};
    read_directory(names, "/var/log/pods", add_pod);
    read_directory(names, "/var/log/containers", add_pod_container);

    json_auto_t *podman =
        read_json(names, "/var/lib/containers/storage/overlay-containers/containers.json");
    const char *id, *name;
    for (size_t i = 0; i < json_array_size(podman); i++)
        if (json_unpack(json_array_get(podman, i), "{ss s[s]}", "id", &id, "names", &name) == 0)
            remember(names, id, name);
}

void workload_names_release(struct workload_names *names) {
    tree_release(&names->tree);
    json_decref(names->by_id);
}

static const char *look_up(const struct workload_names *names, const struct id *id) {
    return json_string_value(json_object_get(names->by_id, id->text));
}

static void read_docker_name(struct workload_names *names, const struct id *id) {
    AUTO_FREE char *path = format_text("/var/lib/docker/containers/%s/config.v2.json", id->text);
    json_auto_t *config = read_json(names, path);
    const char *name = json_string_value(json_object_get(config, "Name"));

    if (name)
        remember(names, id->text, name + (*name == '/'));
}

static bool is_unit(const char *part) {
    const char *dot = strrchr(part, '.');
    return dot && (!strcmp(dot, ".service") || !strcmp(dot, ".scope") || !strcmp(dot, ".slice"));
}

/* The name of the cgroup `part` below one that is called `above`. */
static char *name_below(struct workload_names *names, const char *above, bool in_pod,
                        const char *part) {
    struct id pod = pod_uid(part), container = container_id(part);

    if (*container.text) {
        if (!look_up(names, &container))
            read_docker_name(names, &container);
        if (look_up(names, &container))
            return or_fail(strdup(look_up(names, &container)));
        return format_text("%s%s%.*s", in_pod ? above : "container", in_pod ? "/" : " ",
                           SHORT_ID_LENGTH, container.text);
    }
    if (*pod.text)
        return look_up(names, &pod) ? or_fail(strdup(look_up(names, &pod)))
                                    : format_text("pod %s", pod.text);
    return is_unit(part) && !in_pod ? or_fail(strdup(part)) : format_text("%s/%s", above, part);
}

char *workload_name(struct workload_names *names, const char *cgroup) {
    AUTO_FREE char *copy = or_fail(strdup(cgroup));
    char *name = or_fail(strdup("")), *rest = copy + 1;
    bool in_pod = false;

    for (const char *part; (part = strsep(&rest, "/"));) {
        AUTO_FREE char *above = name;
        name = name_below(names, above, in_pod, part);
        in_pod |= *pod_uid(part).text != '\0';
    }
    return name;
}
