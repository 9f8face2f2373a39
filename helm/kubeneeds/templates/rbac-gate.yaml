{{- $name := include "kubeneeds.fullname" . -}}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "kubeneeds.labels" . | nindent 4 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}
  labels: {{- include "kubeneeds.labels" . | nindent 4 }}
rules:
  # Held pods, and what the default tests read: a Service's endpoints, a pod's Node, a Namespace's labels.
  - apiGroups: [""]
    resources: [pods, services, namespaces, nodes]
    verbs: [get, list, watch]
  - apiGroups: [discovery.k8s.io]
    resources: [endpointslices]
    verbs: [get, list, watch]
  # Workloads are needs, and own the declarations and revisions that pods follow.
  - apiGroups: [apps]
    resources: [deployments, statefulsets, daemonsets, replicasets, controllerrevisions]
    verbs: [get, list, watch]
  - apiGroups: [batch]
    resources: [jobs, cronjobs]
    verbs: [get, list, watch]
  # These are needs too, and show when the served types change.
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    verbs: [get, list, watch]
  - apiGroups: [apiregistration.k8s.io]
    resources: [apiservices]
    verbs: [get, list, watch]
  # Others' webhooks are needs. The gate's own are watched for repair.
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations]
    verbs: [get, list, watch]
  # Cluster-scoped types that workloads often wait for, and that `view` leaves out.
  - apiGroups: [""]
    resources: [persistentvolumes]
    verbs: [get, list, watch]
  - apiGroups: [storage.k8s.io]
    resources: [storageclasses, csidrivers]
    verbs: [get, list, watch]
  - apiGroups: [networking.k8s.io]
    resources: [ingressclasses]
    verbs: [get, list, watch]
  - apiGroups: [scheduling.k8s.io]
    resources: [priorityclasses]
    verbs: [get, list, watch]
  - apiGroups: [node.k8s.io]
    resources: [runtimeclasses]
    verbs: [get, list, watch]
  # Its own configuration and memory.
  - apiGroups: [kubeneeds.io]
    resources: [needspolicies, needsets, readinessrules, needsstatuses]
    verbs: [get, list, watch]
  # Lifts the scheduling gate, and sets the condition that explains a hold.
  - apiGroups: [""]
    resources: [pods, pods/status]
    verbs: [patch]
  # Has a held pod replaced that was created before the injector which it waits for.
  - apiGroups: [""]
    resources: [pods/eviction]
    verbs: [create]
  # Resumes the Jobs that it suspended, and sets the same condition on them.
  - apiGroups: [batch]
    resources: [jobs, jobs/status]
    verbs: [patch]
  # Deletes a CronJob's held run that never started, once the CronJob's template has changed.
  - apiGroups: [batch]
    resources: [jobs]
    verbs: [delete]
  # Says that a rollout is kept, wakes a controller that is backing off, and stops a progress deadline.
  - apiGroups: [apps]
    resources: [deployments/status, statefulsets/status, daemonsets/status, replicasets/status]
    verbs: [patch]
  # The admission policy that guards a policy's hold asks for this verb.
  - apiGroups: [kubeneeds.io]
    resources: [holds]
    verbs: [release]
  # Says why, on pods and workloads.
  - apiGroups: [""]
    resources: [events]
    verbs: [create, patch]
  # Records each workload's needs, and whether each policy is enforced.
  - apiGroups: [kubeneeds.io]
    resources: [needsstatuses]
    verbs: [create, patch, update, delete]
  - apiGroups: [kubeneeds.io]
    resources: [needspolicies/status]
    verbs: [patch]
  # Helm never upgrades CRDs, so the gate keeps its own current.
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    resourceNames: [needspolicies.kubeneeds.io, needsets.kubeneeds.io, readinessrules.kubeneeds.io, needsstatuses.kubeneeds.io]
    verbs: [update, patch]
  # Writes caBundle and the policies' entries. It cannot create these, so once disarmed it stays so.
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations]
    resourceNames: [{{ $name }}, {{ $name }}-policies, 0-{{ $name }}]
    verbs: [update, patch]
  # Keeps current, and then deletes, the copies that enforce the policies during an upgrade.
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations]
    resourceNames: [{{ $name }}-policies-upgrade]
    verbs: [patch, delete]
  {{- with include "kubeneeds.sccRule" . }}
  {{- . | nindent 2 }}
  {{- end }}
  {{- if .Values.secrets.enabled }}
  # secrets.enabled. Only metadata is requested, which RBAC cannot express.
  - apiGroups: [""]
    resources: [secrets]
    verbs: [get, list, watch]
  {{- end }}
  {{- range .Values.extraKinds }}
  # A workload kind from extraKinds.
  - apiGroups: [{{ quote .group }}]
    resources: [{{ quote .resource }}]
    verbs: [get, list, watch]
  {{- end }}
  {{- if .Values.extraKinds }}
  # Asks whether whoever restores one of those kinds may lift a policy's hold.
  - apiGroups: [authorization.k8s.io]
    resources: [subjectaccessreviews]
    verbs: [create]
  {{- end }}
  {{- with .Values.rbac.extraRules }}
  # rbac.extraRules
  {{- toYaml . | nindent 2 }}
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "kubeneeds.labels" . | nindent 4 }}
rules:
  # Elects the replica that writes. RBAC cannot limit `create` to a name. A dry run of it shows the API server's address.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [{{ $name }}]
    verbs: [get, list, watch, update, patch]
  # Loads the serving certificate, and reloads it on change.
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: [{{ include "kubeneeds.tlsSecret" . | quote }}]
    verbs: [get, list, watch]
  {{- if eq .Values.certificates.mode "self" }}
  # Issues and rotates it. A Secret that was made immutable can only be deleted and made anew.
  - apiGroups: [""]
    resources: [secrets]
    verbs: [create]
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: [{{ include "kubeneeds.tlsSecret" . | quote }}]
    verbs: [update, delete]
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "kubeneeds.labels" . | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ $name }}}
subjects:
  - {kind: ServiceAccount, name: {{ $name }}, namespace: {{ .Release.Namespace | quote }}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ $name }}
  labels: {{- include "kubeneeds.labels" . | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ $name }}}
subjects:
  - {kind: ServiceAccount, name: {{ $name }}, namespace: {{ .Release.Namespace | quote }}}
{{- if .Values.rbac.aggregateView }}
---
# Operators aggregate read access to their kinds into `view`, so the gate can read a new kind as it is installed.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ $name }}-view
  labels: {{- include "kubeneeds.labels" . | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: view}
subjects:
  - {kind: ServiceAccount, name: {{ $name }}, namespace: {{ .Release.Namespace | quote }}}
{{- end }}
