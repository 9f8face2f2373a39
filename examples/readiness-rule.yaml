# Says when a Database is ready, for every need that names one and has no --for.
# Try it first, with no cluster changed:
#   kubectl get databases.db.example.com -A -o json | kubeneeds judge -f - --rules examples/readiness-rule.yaml
apiVersion: kubeneeds.io/v1alpha1
kind: ReadinessRule
metadata:
  name: databases
spec:
  group: db.example.com
  kind: Database
  # `.?` and orValue() cover a new object, whose status is not there yet.
  ready: >-
    self.?status.?mode.orValue('') == 'Primary' &&
    self.status.?replicas.?streaming.orValue(0) >= 1
  failed: self.?status.?mode.orValue('') == 'Corrupt'
