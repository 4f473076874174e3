apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: cachebudget
  labels:
    app.kubernetes.io/name: cachebudget
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: cachebudget
  template:
    metadata:
      labels:
        app.kubernetes.io/name: cachebudget
      annotations:
        kubectl.kubernetes.io/default-container: plugin
    spec:
      # The daemon finds a client's cgroup by its process id.
      hostPID: true
      automountServiceAccountToken: false
      enableServiceLinks: false
      priorityClassName: system-node-critical
      nodeSelector:
        kubernetes.io/os: linux
      tolerations:
        - operator: Exists
      securityContext:
        seccompProfile:
          type: RuntimeDefault
        # Under SELinux, this type may use the node's files and be connected to by any container.
        # With no categories, every container may read what it makes.
        seLinuxOptions: {type: spc_t, level: s0}

      initContainers:
        - name: install
          image: cachebudget
          command: [cachebudget-nri, --install=/shared]
          resources:
            requests: {cpu: 10m, memory: 16Mi}
            limits: {memory: 64Mi}
          securityContext:
            runAsUser: 0 # owns /run/cachebudget
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: shared, mountPath: /run/cachebudget}

      # Neither has a CPU limit: containers would wait while it was throttled.
      containers:
        - name: daemon
          image: cachebudget
          command: [cachebudgetd, --config=/config/cachebudget.conf]
          livenessProbe:
            exec:
              command: [cachebudgetd, --ping]
            periodSeconds: 30
            timeoutSeconds: 10
          resources:
            requests: {cpu: 20m, memory: 16Mi}
            limits: {memory: 256Mi}
          securityContext:
            # With hostPID it could signal processes of its own user, so that is an unusual one.
            runAsUser: 48213
            runAsGroup: 0 # may add the socket to /run/cachebudget
            runAsNonRoot: true
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: shared, mountPath: /run/cachebudget}
            - {name: cgroups, mountPath: /sys/fs/cgroup, readOnly: true, recursiveReadOnly: IfPossible}
            - {name: config, mountPath: /config, readOnly: true}

        - name: plugin
          image: cachebudget
          command:
            - cachebudget-nri
            - --preload=$(PRELOAD)
            - --dry-run=$(DRY_RUN)
            - --ignore-load=$(IGNORE_LOAD)
            - --exclude=$(EXCLUDE)
            - --exclude-runtimes=$(EXCLUDE_RUNTIMES)
            - --boot=/opt/nri
            - --pod-logs=/var/log/pods/$(POD_NAMESPACE)_$(POD_NAME)_$(POD_UID)
            - --address=$(POD_IP)
            - --config=/config/cachebudget.conf
          envFrom:
            - configMapRef: {name: cachebudget}
          env:
            - {name: POD_NAMESPACE, valueFrom: {fieldRef: {fieldPath: metadata.namespace}}}
            - {name: POD_NAME, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
            - {name: POD_UID, valueFrom: {fieldRef: {fieldPath: metadata.uid}}}
            - {name: POD_IP, valueFrom: {fieldRef: {fieldPath: status.podIP}}}
          ports:
            - {name: metrics, containerPort: 9464}
          readinessProbe:
            httpGet: {path: /ready, port: metrics}
            timeoutSeconds: 5
          resources:
            requests: {cpu: 20m, memory: 16Mi}
            limits: {memory: 256Mi}
          securityContext:
            runAsUser: 0 # owns the runtime's NRI socket
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            # These two only read the records of pools, for the metrics.
            capabilities: {drop: [ALL], add: [SYS_PTRACE, DAC_READ_SEARCH]}
          volumeMounts:
            - {name: shared, mountPath: /run/cachebudget, readOnly: true}
            - {name: cgroups, mountPath: /sys/fs/cgroup, readOnly: true, recursiveReadOnly: IfPossible}
            - {name: config, mountPath: /config, readOnly: true}
            # The directory, since the runtime replaces the socket when it restarts.
            - {name: nri, mountPath: /var/run/nri, readOnly: true}
            # Not just /opt/nri: where that cannot be made, the pod would not start.
            - {name: opt, mountPath: /opt}

      volumes:
        - name: shared
          hostPath: {path: /run/cachebudget, type: DirectoryOrCreate}
        - name: cgroups
          hostPath: {path: /sys/fs/cgroup, type: Directory}
        - name: nri
          hostPath: {path: /var/run/nri, type: DirectoryOrCreate}
        - name: opt
          hostPath: {path: /opt, type: DirectoryOrCreate}
        - name: config
          configMap: {name: cachebudget}
