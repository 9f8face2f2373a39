{{- if .Values.monitoring.serviceMonitor.enabled -}}
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: {{ include "kubeneeds.fullname" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- merge dict .Values.monitoring.serviceMonitor.labels (include "kubeneeds.labels" . | fromYaml) | toYaml | nindent 4 }}
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: kubeneeds
      app.kubernetes.io/instance: {{ .Release.Name | quote }}
  endpoints:
    - port: ops
      path: /metrics
      interval: {{ .Values.monitoring.serviceMonitor.interval }}
{{- end }}
