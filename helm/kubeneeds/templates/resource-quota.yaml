{{- if has .Values.priorityClassName (list "system-cluster-critical" "system-node-critical") }}
# GKE lets a namespace use these priority classes only under a quota that names them.
apiVersion: v1
kind: ResourceQuota
metadata:
  name: {{ include "kubeneeds.fullname" . }}-critical-pods
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "kubeneeds.labels" . | nindent 4 }}
spec:
  # No real limit: it would count the namespace's other critical pods too, and could refuse them or the gate's.
  hard: {pods: 1G}
  scopeSelector:
    matchExpressions:
      - {scopeName: PriorityClass, operator: In, values: [{{ .Values.priorityClassName }}]}
{{- end }}
