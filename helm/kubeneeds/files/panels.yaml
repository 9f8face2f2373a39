# The dashboard's panels. The first six are single figures and the rest are graphs.
- title: Replicas up
  unit: none
  expr: sum(up{$gate})
- title: Held pods
  unit: none
  expr: max(kubeneeds_held_pods{$gate})
- title: Oldest hold
  unit: s
  expr: max(kubeneeds_oldest_hold_seconds{$gate})
- title: Met but held
  unit: none
  expr: max(kubeneeds_met_but_held_pods{$gate})
- title: Lease holders
  unit: none
  expr: sum(kubeneeds_leader{$gate})
- title: Certificate expires in
  unit: s
  expr: min(kubeneeds_certificate_expiry_timestamp_seconds{$gate}) - time()

- title: Decisions
  unit: reqps
  expr: sum by (mode, outcome) (rate(kubeneeds_decisions_total{$gate}[$__rate_interval]))
  legend: "{{mode}} {{outcome}}"
- title: Needs by state
  unit: none
  expr: max by (state) (kubeneeds_needs{$gate})
  legend: "{{state}}"
- title: Held and refused workloads
  unit: none
  expr: max by (state) (kubeneeds_workloads{$gate})
  legend: "{{state}}"
- title: Informer errors
  unit: reqps
  expr: sum by (informer) (rate(kubeneeds_informer_errors_total{$gate}[$__rate_interval]))
  legend: "{{informer}}"
- title: Decision time, 99th percentile
  unit: s
  expr: histogram_quantile(0.99, sum by (le, mode) (rate(kubeneeds_decision_duration_seconds_bucket{$gate}[$__rate_interval])))
  legend: "{{mode}}"
- title: Release latency, 99th percentile
  unit: s
  expr: histogram_quantile(0.99, sum by (le) (rate(kubeneeds_release_latency_seconds_bucket{$gate}[$__rate_interval])))
- title: Cached objects
  unit: short
  expr: kubeneeds_cache_objects{$gate}
  legend: "{{pod}}"
- title: Cache age
  unit: s
  expr: kubeneeds_cache_age_seconds{$gate}
  legend: "{{pod}}"
- title: Watches
  unit: none
  expr: kubeneeds_watches{$gate}
  legend: "{{pod}}"
- title: API requests
  unit: reqps
  expr: sum by (verb) (rate(kubeneeds_api_requests_total{$gate}[$__rate_interval]))
  legend: "{{verb}}"
- title: Live reads
  unit: reqps
  expr: sum(rate(kubeneeds_live_reads_total{$gate}[$__rate_interval]))
- title: Memory
  unit: bytes
  expr: process_resident_memory_bytes{$gate}
  legend: "{{pod}}"
