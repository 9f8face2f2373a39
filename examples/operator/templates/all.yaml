{{- /* The chart installs the plain manifests, in the release's namespace. Helm takes the CRD from crds/. */ -}}
{{- range list "operator" "webhooks" "resources" }}
---
{{ $.Files.Get (printf "manifests/%s.yaml" .) | replace "namespace: greeter" (print "namespace: " $.Release.Namespace) }}
{{- end }}
