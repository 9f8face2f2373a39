# A workload that starts only when the system-critical pods and the DNS pods of kube-system are Ready.
# A pod that says Ready on a node that is not Ready does not count.
#
# In the sandbox, whose kube-system is empty, apply this file and see the pod held:
#   kubectl apply -f examples/system-pods.yaml
#   kubectl get pods,needs -n example-system
# Start a critical pod. That meets the first need:
#   kubectl run kube-proxy -n kube-system --image registry.k8s.io/pause:3.10 \
#     --overrides '{"spec": {"priorityClassName": "system-node-critical"}}'
# Start a DNS pod, and the held pod starts:
#   kubectl run coredns -n kube-system --image registry.k8s.io/pause:3.10 -l k8s-app=kube-dns
apiVersion: v1
kind: Namespace
metadata:
  name: example-system
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
  namespace: example-system
  annotations:
    kubeneeds.io/needs: |
      pods -n kube-system --priority-class system-cluster-critical,system-node-critical
      pods -n kube-system -l k8s-app=kube-dns
spec:
  selector:
    matchLabels: { app: web }
  template:
    metadata:
      labels: { app: web }
    spec:
      containers:
        - name: web
          image: registry.k8s.io/pause:3.10
