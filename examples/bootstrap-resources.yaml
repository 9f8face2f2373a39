# A workload that starts only when one object of each of three custom types exists. The types may come later.
#
# In the sandbox, apply this file and see the pod held:
#   kubectl apply -f examples/bootstrap-resources.yaml
#   kubectl get pods,needs -n example-bootstrap
# Install the types. The pod stays held, now for want of objects:
#   for kind in Region Tenant Plan; do
#   plural=$(echo "${kind}s" | tr A-Z a-z)
#   kubectl apply -f - <<END
#   apiVersion: apiextensions.k8s.io/v1
#   kind: CustomResourceDefinition
#   metadata: {name: $plural.platform.example.com}
#   spec:
#     group: platform.example.com
#     scope: Namespaced
#     names: {kind: $kind, plural: $plural}
#     versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]
#   END
#   done
#   kubectl wait --for condition=Established crd/{regions,tenants,plans}.platform.example.com
# Make one of each, and the pod starts:
#   for kind in Region Tenant Plan; do
#   kubectl apply -n example-bootstrap -f - <<END
#   apiVersion: platform.example.com/v1
#   kind: $kind
#   metadata: {name: first}
#   END
#   done
apiVersion: v1
kind: Namespace
metadata:
  name: example-bootstrap
---
# The gate reads whatever the stock role `view` can. Most operators ship a role like this one.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: example-platform-view
  labels:
    rbac.authorization.k8s.io/aggregate-to-view: "true"
rules:
  - apiGroups: [platform.example.com]
    resources: [regions, tenants, plans]
    verbs: [get, list, watch]
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: portal
  namespace: example-bootstrap
  annotations:
    kubeneeds.io/needs: |
      regions.platform.example.com --for create
      tenants.platform.example.com --for create
      plans.platform.example.com --for create
spec:
  selector:
    matchLabels: { app: portal }
  template:
    metadata:
      labels: { app: portal }
    spec:
      containers:
        - name: portal
          image: registry.k8s.io/pause:3.10
