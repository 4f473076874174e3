# kubectl apply -k kubernetes/        See docs/kubernetes.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: cachebudget

resources:
  - namespace.yaml
  - daemonset.yaml
  - networkpolicy.yaml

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
      # Namespaces whose containers get nothing.
      - EXCLUDE=kube-*,*-system,openshift-*,cachebudget
    files:
      - cachebudget.conf
