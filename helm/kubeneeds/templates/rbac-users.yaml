{{- $name := include "kubeneeds.fullname" . -}}
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}-read-status
  labels:
    {{- include "kubeneeds.labels" . | nindent 4 }}
    rbac.authorization.k8s.io/aggregate-to-view: "true"
    rbac.authorization.k8s.io/aggregate-to-edit: "true"
    rbac.authorization.k8s.io/aggregate-to-admin: "true"
rules:
  # Read only: the gate releases pods on the strength of what a NeedsStatus remembers.
  - apiGroups: [kubeneeds.io]
    resources: [needsstatuses]
    verbs: [get, list, watch]
---
# Bound to nobody. Bind it to those who may run `kubeneeds release` on a policy's hold.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}-on-call
  labels: {{- include "kubeneeds.labels" . | nindent 4 }}
rules:
  # Passes the admission policy that guards a policy's hold.
  - apiGroups: [kubeneeds.io]
    resources: [holds]
    verbs: [release]
  # Finds held pods, lifts their gate and flips their condition.
  - apiGroups: [""]
    resources: [pods]
    verbs: [get, list, patch]
  - apiGroups: [""]
    resources: [pods/status]
    verbs: [patch]
  # Resumes the Jobs that the gate suspended.
  - apiGroups: [batch]
    resources: [jobs, jobs/status]
    verbs: [patch]
  # Leaves a record of the release.
  - apiGroups: [""]
    resources: [events]
    verbs: [create, patch]
  # Finds the pods of a named workload, and what holds them.
  - apiGroups: [apps]
    resources: [deployments, statefulsets, daemonsets, replicasets]
    verbs: [get, list]
  - apiGroups: [batch]
    resources: [jobs, cronjobs]
    verbs: [get, list]
  - apiGroups: [kubeneeds.io]
    resources: [needspolicies, needsets, readinessrules, needsstatuses]
    verbs: [get, list]
  # Frees the rest of a rollout, and wakes its controller.
  - apiGroups: [apps]
    resources: [deployments, statefulsets, daemonsets, deployments/status, statefulsets/status, daemonsets/status]
    verbs: [patch]
  # Ends a kept rollout while the gate is down.
  - apiGroups: [kubeneeds.io]
    resources: [needsstatuses]
    verbs: [patch]
