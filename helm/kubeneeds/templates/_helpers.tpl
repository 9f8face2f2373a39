{{/* Cut to 50 characters, which leaves room for the suffixes. */}}
{{- define "kubeneeds.fullname" -}}
{{- $name := ternary .Release.Name (printf "%s-kubeneeds" .Release.Name) (contains "kubeneeds" .Release.Name) -}}
{{- .Values.fullnameOverride | default $name | replace "." "-" | trunc 50 | trimSuffix "-" -}}
{{- end -}}

{{- define "kubeneeds.labels" -}}
app.kubernetes.io/name: kubeneeds
app.kubernetes.io/instance: {{ .Release.Name | quote }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end -}}

{{/* The component keeps the uninstall hook's pod out of the Service. */}}
{{- define "kubeneeds.selector" -}}
app.kubernetes.io/name: kubeneeds
app.kubernetes.io/instance: {{ .Release.Name | quote }}
app.kubernetes.io/component: gate
{{- end -}}

{{/*
The entries of a map. `why` and `audit` read the allow-list here. Without the opt-out, AKS adds terms to every
namespaceSelector, which conflicts with Helm's and the gate's writes.
*/}}
{{- define "kubeneeds.webhookAnnotations" -}}
{{- $own := dict "kubeneeds.io/probes-allow" (include "kubeneeds.probesAllow" . | fromJsonArray | join ",") -}}
{{- mergeOverwrite (dict "admissions.enforcer/disabled" "true") (.Values.webhookAnnotations | default dict) $own | toYaml -}}
{{- end -}}

{{/* One rule of a ClusterRole on OpenShift, unless rbac.extraRules says which constraints to grant. */}}
{{- define "kubeneeds.sccRule" -}}
{{- $chosen := false -}}
{{- range .Values.rbac.extraRules }}{{ $chosen = or $chosen (has "securitycontextconstraints" .resources | and (has "use" .verbs)) }}{{ end -}}
{{- if and (.Capabilities.APIVersions.Has "security.openshift.io/v1") (not $chosen) -}}
# OpenShift checks a pod's security context constraints again when its gate is lifted, with the rights of whoever lifts it.
- apiGroups: [security.openshift.io]
  resources: [securitycontextconstraints]
  verbs: [use]
{{- end -}}
{{- end -}}

{{/* A JSON list. */}}
{{- define "kubeneeds.excludedNamespaces" -}}
{{- concat (list .Release.Namespace "kube-system") .Values.excludeNamespaces | uniq | toJson -}}
{{- end -}}

{{/* Each mode has its own Secret, so that old replicas do not "repair" the new one while the mode changes. */}}
{{- define "kubeneeds.tlsSecret" -}}
{{- $suffix := ternary "tls" "cert-manager-tls" (eq .Values.certificates.mode "self") -}}
{{- .Values.certificates.secretName | default (printf "%s-%s" (include "kubeneeds.fullname" .) $suffix) -}}
{{- end -}}

{{/* "90d" gives 7776000. */}}
{{- define "kubeneeds.seconds" -}}
{{- mul (regexFind "^[0-9]+" .) (get (dict "s" 1 "m" 60 "h" 3600 "d" 86400) (regexFind "[a-z]$" .)) -}}
{{- end -}}

{{/* "1.5Gi" gives 1536. */}}
{{- define "kubeneeds.mebibytes" -}}
{{- $unit := get (dict "Mi" 1048576 "Gi" 1073741824 "M" 1000000 "G" 1000000000) (regexFind "[A-Za-z]+$" .) -}}
{{- divf (mulf (regexFind "^[0-9.]+" .) $unit) 1048576 | int64 -}}
{{- end -}}

{{/* What the gate's pods and the uninstall hook's have in common. */}}
{{- define "kubeneeds.pod" -}}
enableServiceLinks: false
{{- range $field := list "imagePullSecrets" "priorityClassName" "nodeSelector" "tolerations" }}
{{- with get $.Values $field }}
{{ dict $field . | toYaml }}
{{- end }}
{{- end }}
securityContext: {{- .Values.podSecurityContext | default dict | toYaml | nindent 2 }}
{{- end -}}

{{- define "kubeneeds.image" -}}
{{- with .Values.image -}}
{{ ternary (printf "%s@%s" .repository .digest) (printf "%s:%s" .repository (.tag | default $.Chart.AppVersion)) (ne .digest "") }}
{{- end -}}
{{- end -}}

{{- define "kubeneeds.container" -}}
image: {{ include "kubeneeds.image" . | quote }}
imagePullPolicy: {{ .Values.image.pullPolicy }}
terminationMessagePolicy: FallbackToLogsOnError
securityContext: {{- .Values.securityContext | default dict | toYaml | nindent 2 }}
resources: {{- .Values.resources | default dict | toYaml | nindent 2 }}
{{- end -}}

{{/*
A binding, and the start of its ValidatingAdmissionPolicy, whose spec goes on below it. With `label`, its parameters are
the NeedsStatuses that have that label, and it refuses nothing if they cannot be read.
*/}}
{{- define "kubeneeds.admissionPolicy" -}}
{{- $name := printf "%s-%s" (include "kubeneeds.fullname" .root) .name -}}
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: {{ $name }}
  labels: {{- include "kubeneeds.labels" .root | nindent 4 }}
spec:
  policyName: {{ $name }}
  validationActions: [Deny]
  {{- with .label }}
  paramRef:
    selector: {matchLabels: { {{- . }}: "true"}}
    parameterNotFoundAction: Allow
  {{- end }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: {{ $name }}
  labels: {{- include "kubeneeds.labels" .root | nindent 4 }}
spec:
  {{- if .label }}
  paramKind: {apiVersion: kubeneeds.io/v1alpha1, kind: NeedsStatus}
  {{- end }}
  failurePolicy: {{ ternary "Fail" "Ignore" (empty .label) }}
{{- end -}}

{{- define "kubeneeds.cel.keptMessage" -}}
"kubeneeds keeps the old pods of " + params.spec.workload + " while its new ones need " + params.status.keptRollout.message
{{- end -}}
