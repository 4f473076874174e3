# GKE admits a pod of this priority outside kube-system only where a quota names the class.
apiVersion: v1
kind: ResourceQuota
metadata:
  name: cachebudget
spec:
  hard:
    pods: 1M # more than any cluster has nodes
  scopeSelector:
    matchExpressions:
      - {scopeName: PriorityClass, operator: In, values: [system-node-critical]}
