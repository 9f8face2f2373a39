# An autoscaler that starts only when an aggregated API is Available and its discovery path answers.
# Kubernetes keeps calling an APIService Available for some 20 s after its backend fails, so the gate asks the API itself.
#
# In the sandbox, apply this file and see the pod held:
#   kubectl apply -f examples/aggregated-api.yaml
#   kubectl get pods,needs -n example-api
# This APIService has no backend. It is Available at once, its path answers 404, and the pod stays held:
#   kubectl apply -f - <<END
#   apiVersion: apiregistration.k8s.io/v1
#   kind: APIService
#   metadata: {name: v1.metrics.example.com}
#   spec: {group: metrics.example.com, version: v1, groupPriorityMinimum: 100, versionPriority: 100}
#   END
# The sandbox runs no images, so let a CRD serve that path. The pod starts:
#   kubectl apply -f - <<END
#   apiVersion: apiextensions.k8s.io/v1
#   kind: CustomResourceDefinition
#   metadata: {name: samples.metrics.example.com}
#   spec:
#     group: metrics.example.com
#     scope: Namespaced
#     names: {kind: Sample, plural: samples}
#     versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]
#   END
apiVersion: v1
kind: Namespace
metadata:
  name: example-api
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: autoscaler
  namespace: example-api
  annotations:
    kubeneeds.io/needs: |
      apiservice/v1.metrics.example.com
spec:
  selector:
    matchLabels: { app: autoscaler }
  template:
    metadata:
      labels: { app: autoscaler }
    spec:
      containers:
        - name: autoscaler
          image: registry.k8s.io/pause:3.10
