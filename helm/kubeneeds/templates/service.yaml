apiVersion: v1
kind: Service
metadata:
  name: {{ include "kubeneeds.fullname" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "kubeneeds.labels" . | nindent 4 }}
spec:
  selector: {{- include "kubeneeds.selector" . | nindent 4 }}
  ports:
    - {name: webhook, port: {{ int .Values.service.port }}, targetPort: webhook, protocol: TCP}
    - {name: ops, port: {{ int .Values.ports.ops }}, targetPort: ops, protocol: TCP}
