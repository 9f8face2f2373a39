# A shop that needs two Services and two Jobs, across namespaces, and a DaemonSet that needs a pod on its own node.
#
# In the sandbox, apply this file and see three pods held:
#   kubectl apply -f examples/services-and-jobs.yaml
#   kubectl get pods,needs -n example-shop
# Start the Services and the first Job. The shop still waits for the second:
#   kubectl create deployment postgres -n example-data --image registry.k8s.io/pause:3.10
#   kubectl expose deployment postgres -n example-data --port 5432
#   kubectl create deployment cache -n example-shop --image registry.k8s.io/pause:3.10
#   kubectl expose deployment cache -n example-shop --port 6379
#   kubectl create job migrate -n example-data --image registry.k8s.io/pause:3.10
# The sandbox completes a Job at once, so after this one the shop starts:
#   kubectl create job seed -n example-shop --image registry.k8s.io/pause:3.10
# Start an agent on node-1. Only that node's log shipper starts:
#   kubectl run agent-1 -n example-shop --image registry.k8s.io/pause:3.10 -l app=agent \
#     --overrides '{"spec": {"nodeName": "node-1"}}'
apiVersion: v1
kind: Namespace
metadata:
  name: example-data
---
apiVersion: v1
kind: Namespace
metadata:
  name: example-shop
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: shop
  namespace: example-shop
  annotations:
    kubeneeds.io/needs: |
      service/postgres -n example-data
      service/cache
      job/migrate -n example-data
      job/seed
spec:
  selector:
    matchLabels: { app: shop }
  template:
    metadata:
      labels: { app: shop }
    spec:
      containers:
        - name: shop
          image: registry.k8s.io/pause:3.10
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: log-shipper
  namespace: example-shop
  annotations:
    kubeneeds.io/needs: |
      pods -l app=agent --same-node
spec:
  selector:
    matchLabels: { app: log-shipper }
  template:
    metadata:
      labels: { app: log-shipper }
    spec:
      containers:
        - name: log-shipper
          image: registry.k8s.io/pause:3.10
