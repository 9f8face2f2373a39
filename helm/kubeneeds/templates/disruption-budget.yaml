{{- if .Values.podDisruptionBudget.enabled -}}
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: {{ include "kubeneeds.fullname" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "kubeneeds.labels" . | nindent 4 }}
spec:
  # With these two, neither a single replica nor a broken one blocks a drain.
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {{- include "kubeneeds.selector" . | nindent 6 }}
{{- end }}
