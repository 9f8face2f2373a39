{{- if .Values.monitoring.alerts.enabled -}}
{{- $name := include "kubeneeds.fullname" . -}}
{{- /* The labels that the Prometheus Operator gives to what a ServiceMonitor scrapes. */ -}}
{{- $gate := printf "job=%q, namespace=%q" $name .Release.Namespace -}}
{{- $logs := printf "kubectl -n %s logs deployment/%s" .Release.Namespace $name -}}
{{- $routed := not (empty (.Values.monitoring.byNamespace).enabled) -}}
{{- $prefix := ternary "kubeneeds_namespace" "kubeneeds" $routed -}}
{{- $by := ternary "job, namespace, workload_namespace, policy" "job, namespace" $routed -}}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- merge dict .Values.monitoring.alerts.labels (include "kubeneeds.labels" . | fromYaml) | toYaml | nindent 4 }}
spec:
  groups:
    # Every replica reports holds and needs in full, hence max and not sum.
    - name: kubeneeds
      rules:
        - alert: KubeneedsOldHold
          expr: max by ({{ $by }}) ({{ $prefix }}_oldest_hold_seconds{ {{- $gate -}} }) > {{ include "kubeneeds.seconds" .Values.monitoring.alerts.oldHold }}
          for: 1m
          labels: {severity: warning}
          annotations:
            summary: A pod has been held for over {{ .Values.monitoring.alerts.oldHold }}.
            description: Run `kubeneeds why -A` for the root cause.
        - alert: KubeneedsPodsRefused
          expr: max by ({{ $by }}) ({{ $prefix }}_workloads{ {{- $gate -}} , state="refused"}) > 0
          for: 10m
          labels: {severity: warning}
          annotations:
            summary: A workload lacks pods because the gate refuses them.
            description: Run `kubectl get needs -A -o wide` for the root cause.
        - alert: KubeneedsFailedNeed
          expr: max by (job, namespace) (kubeneeds_needs{ {{- $gate -}} , state="failed"}) > 0
          for: 5m
          labels: {severity: warning}
          annotations:
            summary: A need has failed, and will not mend by itself.
            description: Run `kubectl get needs -A` to find it, then recreate or fix what failed.
        - alert: KubeneedsUnknownNeed
          expr: max by (job, namespace) (kubeneeds_needs{ {{- $gate -}} , state="unknown"}) > 0
          for: 10m
          labels: {severity: warning}
          annotations:
            summary: The gate cannot check a need, so it counts as unmet.
            description: Run `kubectl get needs -A`. The usual causes are a missing RBAC rule, a broken API and a cache cap.
        - alert: KubeneedsMetButHeld
          expr: max by (job, namespace) (kubeneeds_met_but_held_pods{ {{- $gate -}} }) > 0
          for: 5m
          labels: {severity: critical}
          annotations:
            summary: Pods are still held although their needs are met.
            description: Something refuses the gate's writes. See `{{ $logs }}`.
        - alert: KubeneedsInformerFailing
          # One error keeps the rate above 0 for five minutes, so only repeated ones last for ten.
          expr: >-
            max by (job, namespace, informer) (rate(kubeneeds_informer_errors_total{ {{- $gate -}} }[5m])) > 0
            or max by (job, namespace, informer) (kubeneeds_informer_age_seconds{ {{- $gate -}} }) > 300
          for: 10m
          labels: {severity: critical}
          annotations:
            summary: The gate cannot list or watch something that it relies on, so pods may stay held.
            description: The usual cause is a missing RBAC rule. See `{{ $logs }}`.
        - alert: KubeneedsCertificateExpiring
          expr: min by (job, namespace, certificate) (kubeneeds_certificate_expiry_timestamp_seconds{ {{- $gate -}} }) - time() < {{ include "kubeneeds.seconds" .Values.monitoring.alerts.certificateExpiry }}
          for: 10m
          labels: {severity: warning}
          annotations:
            summary: A certificate of the gate expires within {{ .Values.monitoring.alerts.certificateExpiry }}.
            description: It was not renewed, or the new one was refused. See `{{ $logs }}`.
        - alert: KubeneedsDown
          # With no pods there are no targets, and so no `up` that could be 0.
          expr: absent(up{ {{- $gate -}} } == 1)
          for: 2m
          labels: {severity: critical, job: {{ $name }}, namespace: {{ .Release.Namespace | quote }}}
          annotations:
            summary: No replica of the gate answers.
            description: Held pods stay held, and workloads with needs are {{ ternary "refused" "admitted unchecked" (eq .Values.failurePolicy "Fail") }}. See `kubectl -n {{ .Release.Namespace }} get pods`.
{{- end }}
