{{- if .Values.monitoring.dashboard.enabled -}}
{{- /* Expands the short list in files/panels.yaml into Grafana's format: a row of figures, then graphs in pairs. */ -}}
{{- $name := include "kubeneeds.fullname" . -}}
{{- $gate := printf "job=%q, namespace=%q" $name .Release.Namespace -}}
{{- $panels := list -}}
{{- range $index, $panel := .Files.Get "files/panels.yaml" | replace "$gate" $gate | fromYamlArray -}}
  {{- $type := "stat" -}}
  {{- $position := dict "x" (mul 4 $index) "y" 0 "w" 4 "h" 4 -}}
  {{- if ge $index 6 -}}
    {{- $type = "timeseries" -}}
    {{- $position = dict "x" (mul 12 (mod $index 2)) "y" (add 4 (mul 8 (div (sub $index 6) 2))) "w" 12 "h" 8 -}}
  {{- end -}}
  {{- $panels = append $panels (dict
    "id" (add1 $index) "type" $type "title" $panel.title "gridPos" $position
    "datasource" (dict "type" "prometheus" "uid" "${datasource}")
    "fieldConfig" (dict "defaults" (dict "unit" $panel.unit "min" 0 "color" (dict "mode" "palette-classic")))
    "targets" (list (dict "refId" "A" "expr" $panel.expr "legendFormat" ($panel.legend | default $panel.title)))) -}}
{{- end -}}
{{- $dashboard := dict
  "uid" (trunc 40 $name) "title" $name "schemaVersion" 39 "refresh" "30s" "time" (dict "from" "now-3h" "to" "now")
  "templating" (dict "list" (list (dict "name" "datasource" "label" "Prometheus" "type" "datasource" "query" "prometheus")))
  "panels" $panels -}}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ $name }}-dashboard
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- merge dict .Values.monitoring.dashboard.labels (include "kubeneeds.labels" . | fromYaml) | toYaml | nindent 4 }}
data:
  kubeneeds.json: {{ toJson $dashboard | quote }}
{{- end }}
