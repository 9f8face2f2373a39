# An operator that starts only when its CRD is Established and served.
# A CRD whose names clash with another's is reported as failed, since waiting will not mend it.
#
# In the sandbox, apply this file and see the pod held:
#   kubectl apply -f examples/crd.yaml
#   kubectl get pods,needs -n example-crd
# Install the CRD, and the pod starts:
#   kubectl apply -f - <<END
#   apiVersion: apiextensions.k8s.io/v1
#   kind: CustomResourceDefinition
#   metadata: {name: backups.storage.example.com}
#   spec:
#     group: storage.example.com
#     scope: Namespaced
#     names: {kind: Backup, plural: backups}
#     versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]
#   END
apiVersion: v1
kind: Namespace
metadata:
  name: example-crd
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: backup-operator
  namespace: example-crd
  annotations:
    kubeneeds.io/needs: |
      crd/backups.storage.example.com
spec:
  selector:
    matchLabels: { app: backup-operator }
  template:
    metadata:
      labels: { app: backup-operator }
    spec:
      containers:
        - name: backup-operator
          image: registry.k8s.io/pause:3.10
