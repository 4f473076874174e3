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
            - {name: cgroups, mountPath: /sys/fs/cgroup, readOnly: true}
            - {name: config, mountPath: /config, readOnly: true}

        - name: plugin
          image: cachebudget
          command:
            - cachebudget-nri
            - --preload=$(PRELOAD)
            - --exclude=$(EXCLUDE)
            - --address=$(POD_IP)
            - --config=/config/cachebudget.conf
          env:
            - name: PRELOAD
              valueFrom:
                configMapKeyRef: {name: cachebudget, key: PRELOAD}
            - name: EXCLUDE
              valueFrom:
                configMapKeyRef: {name: cachebudget, key: EXCLUDE}
            - name: POD_IP
              valueFrom:
                fieldRef: {fieldPath: status.podIP}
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
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: shared, mountPath: /run/cachebudget, readOnly: true}
            - {name: cgroups, mountPath: /sys/fs/cgroup, readOnly: true}
            - {name: config, mountPath: /config, readOnly: true}
            # The directory, since the runtime replaces the socket when it restarts.
            - {name: nri, mountPath: /var/run/nri, readOnly: true}

      volumes:
        - name: shared
          hostPath: {path: /run/cachebudget, type: DirectoryOrCreate}
        - name: cgroups
          hostPath: {path: /sys/fs/cgroup, type: Directory}
        - name: nri
          hostPath: {path: /var/run/nri, type: DirectoryOrCreate}
        - name: config
          configMap: {name: cachebudget}
