{{- include "kubeneeds.validate" . -}}
{{- $name := include "kubeneeds.fullname" . -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "kubeneeds.labels" . | nindent 4 }}
spec:
  replicas: {{ int .Values.replicas }}
  revisionHistoryLimit: 5
  selector:
    matchLabels: {{- include "kubeneeds.selector" . | nindent 6 }}
  strategy:
    type: RollingUpdate
    {{- if and .Values.hostNetwork (gt (int .Values.replicas) 1) }}
    # Host ports allow one replica on a node, and there may be no spare node to surge onto.
    rollingUpdate: {maxSurge: 0, maxUnavailable: 1}
    {{- else }}
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
    {{- end }}
  template:
    metadata:
      labels: {{- merge (include "kubeneeds.selector" . | fromYaml) .Values.podLabels | toYaml | nindent 8 }}
      {{- with .Values.podAnnotations }}
      annotations: {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: {{ $name }}
      # A request that arrives at the end of the shutdown wait may still be delayed in full.
      terminationGracePeriodSeconds: {{ add .Values.shutdownSeconds .Values.webhookTimeoutSeconds 5 }}
      {{- include "kubeneeds.pod" . | nindent 6 }}
      {{- if .Values.hostNetwork }}
      hostNetwork: true
      dnsPolicy: ClusterFirstWithHostNet
      {{- end }}
      {{- /* Zones are no second spread constraint: the scheduler would then skip both on nodes that have no zone label. */}}
      {{- $affinity := deepCopy (.Values.affinity | default dict) }}
      {{- if not (or .Values.topologySpreadConstraints $affinity.podAntiAffinity) }}
      {{- $replicas := dict "matchLabels" (include "kubeneeds.selector" . | fromYaml) }}
      {{- $apart := dict "weight" 100 "podAffinityTerm" (dict "topologyKey" "topology.kubernetes.io/zone" "labelSelector" $replicas) }}
      {{- $_ := set $affinity "podAntiAffinity" (dict "preferredDuringSchedulingIgnoredDuringExecution" (list $apart)) }}
      {{- end }}
      {{- with $affinity }}
      affinity: {{- toYaml . | nindent 8 }}
      {{- end }}
      topologySpreadConstraints:
        {{- with .Values.topologySpreadConstraints }}
        {{- toYaml . | nindent 8 }}
        {{- else }}
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          matchLabelKeys: [pod-template-hash]
          labelSelector:
            matchLabels: {{- include "kubeneeds.selector" . | nindent 14 }}
        {{- end }}
      {{- $cas := dict }}
      {{- with .Values.clientCertificate.caSecretName }}{{ $_ := set $cas "client-ca" . }}{{ end }}
      {{- with (.Values.probes).caSecretName }}{{ $_ := set $cas "probes-ca" . }}{{ end }}
      {{- with $cas }}
      volumes:
        {{- range $volume, $secret := . }}
        - name: {{ $volume }}
          secret:
            secretName: {{ quote $secret }}
            items: [{key: ca.crt, path: ca.crt}]
        {{- end }}
      {{- end }}
      containers:
        - name: gate
          {{- include "kubeneeds.container" . | nindent 10 }}
          args:
            - serve
            - --host=$(POD_IP)
            - --port={{ int .Values.ports.webhook }}
            - --ops-port={{ int .Values.ports.ops }}
            - --namespace={{ .Release.Namespace }}
            - --name={{ $name }}
            - --identity=$(POD_NAME)
            - --service-port={{ int .Values.service.port }}
            - --failure-policy={{ .Values.failurePolicy }}
            - --webhook-timeout={{ int .Values.webhookTimeoutSeconds }}
            {{- range include "kubeneeds.excludedNamespaces" . | fromJsonArray }}
            - --exclude-namespace={{ . }}
            {{- end }}
            {{- range .Values.extraKinds }}
            - --extra-kind={{ .group }}/{{ .kind }}{{ with .templatePath }}={{ . }}{{ end }}
            {{- end }}
            {{- /* Other namespaces do not have the gate's pull secret. */}}
            {{- with (.Values.init).image | default (ternary (include "kubeneeds.image" .) "" (empty .Values.imagePullSecrets)) }}
            - {{ printf "--init-image=%s" . | quote }}
            {{- end }}
            {{- /* Older API servers turn an image volume into an emptyDir, or refuse it under restricted Pod Security. */}}
            {{- if and (dig "prefetch" true (.Values.init | default dict)) (semverCompare ">=1.34.0-0" .Capabilities.KubeVersion.Version) }}
            - --init-prefetch
            {{- end }}
            {{- if .Values.strictNamespaces }}
            - --strict-namespaces
            {{- end }}
            {{- if .Values.secrets.enabled }}
            - --secrets
            {{- end }}
            {{- range include "kubeneeds.probesAllow" . | fromJsonArray }}
            - {{ printf "--probe-allow=%s" . | quote }}
            {{- end }}
            {{- with .Values.limits }}
            - --max-delayed={{ int .delayedRequests }}
            - --max-watches={{ int .watches }}
            - --max-records={{ int .records }}
            - --tenant-watches={{ int .tenantWatches }}
            - --tenant-records={{ int .tenantRecords }}
            {{- end }}
            - --watch-seconds={{ int .Values.watchSeconds }}
            - --shutdown-seconds={{ int .Values.shutdownSeconds }}
            - --log-level={{ .Values.logLevel }}
            - --ca-overlap={{ .Values.certificates.caOverlap }}
            {{- if eq .Values.certificates.mode "self" }}
            - --cert-lifetime={{ .Values.certificates.lifetime }}
            - --ca-lifetime={{ .Values.certificates.caLifetime }}
            {{- else }}
            - --tls-secret={{ include "kubeneeds.tlsSecret" . }}
            {{- end }}
            {{- if (.Values.monitoring.byNamespace).enabled }}
            - --namespace-metrics={{ .Values.monitoring.byNamespace.limit | default 500 | int }}
            {{- end }}
            {{- if .Values.allowPodCallers }}
            - --allow-pod-callers
            {{- end }}
            {{- with .Values.clientCertificate.commonName }}
            - {{ printf "--client-name=%s" . | replace "$" "$$" | quote }}
            {{- end }}
            {{- if .Values.clientCertificate.caSecretName }}
            - --client-ca=/etc/kubeneeds/client-ca/ca.crt
            {{- end }}
          {{- with $cas }}
          volumeMounts:
            {{- range $volume, $_ := . }}
            - {name: {{ $volume }}, mountPath: /etc/kubeneeds/{{ $volume }}, readOnly: true}
            {{- end }}
          {{- end }}
          env:
            - name: POD_IP
              valueFrom: {fieldRef: {fieldPath: status.podIP}}
            - name: POD_NAME
              valueFrom: {fieldRef: {fieldPath: metadata.name}}
            {{- if (.Values.probes).caSecretName }}
            - name: NODE_EXTRA_CA_CERTS
              value: /etc/kubeneeds/probes-ca/ca.crt
            {{- end }}
            {{- $ownOptions := false }}
            {{- range .Values.extraEnv }}{{ $ownOptions = or $ownOptions (eq .name "NODE_OPTIONS") }}{{ end }}
            {{- with and (not $ownOptions) (dig "limits" "memory" "" (.Values.resources | default dict)) }}
            # The other third is for code, request buffers and the young generation, which is kept small so that a large relist peaks lower.
            # With V8's usual four threads, a garbage collection on a busy node takes the cores from admission.
            - name: NODE_OPTIONS
              value: --max-old-space-size={{ div (mul 2 (include "kubeneeds.mebibytes" .)) 3 }} --max-semi-space-size=8 --v8-pool-size=1
            {{- end }}
            {{- with .Values.extraEnv }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
          ports:
            - {name: webhook, containerPort: {{ int .Values.ports.webhook }}, protocol: TCP}
            - {name: ops, containerPort: {{ int .Values.ports.ops }}, protocol: TCP}
          readinessProbe:
            httpGet: {path: /readyz, port: ops}
            periodSeconds: 2
            timeoutSeconds: 2
            failureThreshold: 5
          # Patient, since restarting a busy gate throws away its caches.
          livenessProbe:
            httpGet: {path: /healthz, port: ops}
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 6
