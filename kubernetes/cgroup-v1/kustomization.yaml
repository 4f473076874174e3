# For nodes with cgroup v1 whose runtime cannot make a tree of mounts read-only. The pod gets just the
# controllers that it reads, each as a read-only mount. It does not start on a node with cgroup v2.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component

patches:
  - target: {kind: DaemonSet, name: cachebudget}
    patch: |
      apiVersion: apps/v1
      kind: DaemonSet
      metadata:
        name: cachebudget
      spec:
        template:
          spec:
            containers:
              - name: daemon
                volumeMounts:
                  - {mountPath: /sys/fs/cgroup, $patch: delete}
                  - {name: cpu, mountPath: /cgroups/cpu, readOnly: true}
                  - {name: cpuacct, mountPath: /cgroups/cpuacct, readOnly: true}
                  - {name: cpuset, mountPath: /cgroups/cpuset, readOnly: true}
              - name: plugin
                volumeMounts:
                  - {mountPath: /sys/fs/cgroup, $patch: delete}
                  - {name: cpu, mountPath: /cgroups/cpu, readOnly: true}
                  - {name: cpuacct, mountPath: /cgroups/cpuacct, readOnly: true}
                  - {name: cpuset, mountPath: /cgroups/cpuset, readOnly: true}
            volumes:
              - {name: cgroups, $patch: delete}
              - name: cpu
                hostPath: {path: /sys/fs/cgroup/cpu, type: Directory}
              - name: cpuacct
                hostPath: {path: /sys/fs/cgroup/cpuacct, type: Directory}
              - name: cpuset
                hostPath: {path: /sys/fs/cgroup/cpuset, type: Directory}
