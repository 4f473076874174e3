# kubectl apply -k kubernetes/        See docs/kubernetes.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: cachebudget

resources:
  - namespace.yaml
  - resourcequota.yaml
  - daemonset.yaml
  - networkpolicy.yaml

# For cgroup v1 under containerd 1.7:
# components: [cgroup-v1]

images:
  - name: cachebudget
    newName: localhost/cachebudget
    newTag: 0.2.1

# A change here restarts the DaemonSet's pods, and applies to containers that start afterwards.
configMapGenerator:
  - name: cachebudget
    literals:
      # Namespaces whose containers get the preload, such as: ml,batch-*
      - PRELOAD=
      # Those where it changes nothing, and shows what it would change.
      - DRY_RUN=
      # Those where it follows the limits alone.
      - IGNORE_LOAD=
      # Namespaces whose containers get nothing.
      - EXCLUDE=kube-*,*-system,openshift-*,cachebudget
      # The handlers of runtime classes that have a kernel of their own, and get nothing.
      - EXCLUDE_RUNTIMES=*runsc*,*gvisor*,*kata*
    files:
      - cachebudget.conf
