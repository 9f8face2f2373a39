{{- if .Values.networkPolicy.enabled }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: {{ include "kubeneeds.fullname" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "kubeneeds.labels" . | nindent 4 }}
spec:
  podSelector:
    matchLabels: {{- include "kubeneeds.selector" . | nindent 6 }}
  {{- if .Values.networkPolicy.apiServers }}
  policyTypes: [Ingress, Egress]
  egress:
    - to: {{- toYaml .Values.networkPolicy.apiServers | nindent 8 }}
    - ports: [{port: 53, protocol: UDP}, {port: 53, protocol: TCP}]
    {{- range include "kubeneeds.probesEgress" . | fromJsonArray }}
    - {{ toJson . }}
    {{- end }}
  {{- else }}
  policyTypes: [Ingress]
  {{- end }}
  ingress:
    - ports: [{port: {{ int .Values.ports.webhook }}, protocol: TCP}]
      from: {{- toYaml .Values.networkPolicy.webhookFrom | nindent 8 }}
    - ports: [{port: {{ int .Values.ports.ops }}, protocol: TCP}]
      {{- with .Values.networkPolicy.opsFrom }}
      from: {{- toYaml . | nindent 8 }}
      {{- end }}
{{- end }}
