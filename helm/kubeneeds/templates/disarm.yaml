{{- /* The account is a hook too, so the right to delete the webhooks exists only during an uninstall. */ -}}
{{- define "kubeneeds.disarmMetadata" -}}
name: {{ include "kubeneeds.fullname" . }}-disarm
labels: {{- include "kubeneeds.labels" . | nindent 2 }}
annotations:
  helm.sh/hook: pre-delete
  helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
{{- end -}}
{{- $name := include "kubeneeds.fullname" . -}}
apiVersion: v1
kind: ServiceAccount
metadata:
  namespace: {{ .Release.Namespace | quote }}
  {{- include "kubeneeds.disarmMetadata" . | nindent 2 }}
    helm.sh/hook-weight: "-2"
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  {{- include "kubeneeds.disarmMetadata" . | nindent 2 }}
    helm.sh/hook-weight: "-2"
rules:
  # Stops new holds.
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations]
    resourceNames: [{{ $name }}, {{ $name }}-policies, {{ $name }}-policies-upgrade, 0-{{ $name }}]
    verbs: [get, delete]
  # Finds held pods, lifts their gate and flips their condition.
  - apiGroups: [""]
    resources: [pods]
    verbs: [list, patch]
  - apiGroups: [""]
    resources: [pods/status]
    verbs: [patch]
  # Resumes the Jobs that the gate suspended.
  - apiGroups: [batch]
    resources: [jobs]
    verbs: [list, patch]
  - apiGroups: [batch]
    resources: [jobs/status]
    verbs: [patch]
  # Ends kept rollouts, wakes their controllers, and clears the reports that nothing would keep true.
  - apiGroups: [kubeneeds.io]
    resources: [needsstatuses]
    verbs: [list, patch]
  - apiGroups: [apps]
    resources: [deployments/status, statefulsets/status, daemonsets/status]
    verbs: [patch]
  # Passes the admission policy that guards a policy's hold.
  - apiGroups: [kubeneeds.io]
    resources: [holds]
    verbs: [release]
  # Leaves a record of each release.
  - apiGroups: [""]
    resources: [events]
    verbs: [create, patch]
  {{- with include "kubeneeds.sccRule" . }}
  {{- . | nindent 2 }}
  {{- end }}
  {{- range .Values.rbac.extraRules }}
  {{- if has "use" .verbs }}
  # From rbac.extraRules: this Job lifts gates too.
  - {{ merge (dict "verbs" (list "use")) . | toJson }}
  {{- end }}
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  {{- include "kubeneeds.disarmMetadata" . | nindent 2 }}
    helm.sh/hook-weight: "-1"
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ $name }}-disarm}
subjects:
  - {kind: ServiceAccount, name: {{ $name }}-disarm, namespace: {{ .Release.Namespace | quote }}}
---
apiVersion: batch/v1
kind: Job
metadata:
  namespace: {{ .Release.Namespace | quote }}
  {{- include "kubeneeds.disarmMetadata" . | nindent 2 }}
spec:
  backoffLimit: 3
  template:
    metadata:
      labels:
        {{- include "kubeneeds.labels" . | nindent 8 }}
        app.kubernetes.io/component: disarm
      {{- with .Values.podAnnotations }}
      annotations: {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: {{ $name }}-disarm
      restartPolicy: Never
      {{- include "kubeneeds.pod" . | nindent 6 }}
      containers:
        - name: disarm
          {{- include "kubeneeds.container" . | nindent 10 }}
          args: [disarm, --name={{ $name }}]
          {{- with .Values.extraEnv }}
          env: {{- toYaml . | nindent 12 }}
          {{- end }}
