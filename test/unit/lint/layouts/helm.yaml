# A sound chart, in the order of helm template --include-crds: crds/, the ordinary objects by kind, and then the hooks.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: queues.shop.example.com
spec:
  group: shop.example.com
  scope: Namespaced
  names: { kind: Queue, plural: queues }
  versions: [{ name: v1, served: true, storage: true }]
---
apiVersion: v1
kind: Service
metadata:
  name: operator
  labels: { app.kubernetes.io/managed-by: Helm }
spec:
  selector: { app: operator }
  ports: [{ port: 443 }]
---
apiVersion: v1
kind: Service
metadata:
  name: postgres
  labels: { app.kubernetes.io/managed-by: Helm }
spec:
  selector: { app: postgres }
  ports: [{ port: 443 }]
---
apiVersion: v1
kind: Service
metadata:
  name: api
  labels: { app.kubernetes.io/managed-by: Helm }
spec:
  selector: { app: api }
  ports: [{ port: 443 }]
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: operator
  labels: { app.kubernetes.io/managed-by: Helm }
  annotations:
    kubeneeds.io/needs: crd/queues.shop.example.com
spec:
  selector:
    matchLabels: { app: operator }
  template:
    metadata:
      labels: { app: operator }
    spec:
      containers: [{ name: main, image: "registry.example.com/shop/app:2.4.1" }]
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: api
  labels: { app.kubernetes.io/managed-by: Helm }
  annotations:
    kubeneeds.io/needs: |
      service/postgres
      service/postgres-ro
      job/migrate --same-image --optional
      job/schema-r1
      queue/orders
spec:
  selector:
    matchLabels: { app: api }
  template:
    metadata:
      labels: { app: api }
    spec:
      containers: [{ name: main, image: "registry.example.com/shop/app:2.4.1" }]
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: postgres
  labels: { app.kubernetes.io/managed-by: Helm }
spec:
  selector:
    matchLabels: { app: postgres }
  template:
    metadata:
      labels: { app: postgres }
    spec:
      containers: [{ name: main, image: "postgres:17" }]
---
apiVersion: batch/v1
kind: Job
metadata:
  name: schema-r1
  labels: { app.kubernetes.io/managed-by: Helm }
  annotations:
    kubeneeds.io/needs: service/postgres
spec:
  template:
    metadata:
      labels: { app: schema-r1 }
    spec:
      restartPolicy: Never
      containers: [{ name: main, image: "registry.example.com/shop/app:2.4.1" }]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: queues
  labels: { app.kubernetes.io/managed-by: Helm }
webhooks:
  - name: queues.shop.example.com
    clientConfig:
      service: { name: operator, namespace: default }
    rules:
      - { operations: [CREATE], apiGroups: [shop.example.com], apiVersions: [v1], resources: [queues] }
---
apiVersion: shop.example.com/v1
kind: Queue
metadata:
  name: orders
  labels: { app.kubernetes.io/managed-by: Helm, kubeneeds.io/enabled: "true" }
  annotations:
    kubeneeds.io/needs: validatingwebhookconfiguration/queues
---
apiVersion: batch/v1
kind: Job
metadata:
  name: certificates
  annotations:
    helm.sh/hook: pre-install,pre-upgrade
    helm.sh/hook-delete-policy: hook-succeeded
spec:
  template:
    metadata:
      labels: { app: certificates }
    spec:
      restartPolicy: Never
      containers: [{ name: main, image: "registry.example.com/shop/app:2.4.1" }]
---
apiVersion: batch/v1
kind: Job
metadata:
  name: migrate
  annotations:
    helm.sh/hook: pre-upgrade
    kubeneeds.io/needs: service/postgres
spec:
  template:
    metadata:
      labels: { app: migrate }
    spec:
      restartPolicy: Never
      containers: [{ name: main, image: "registry.example.com/shop/app:2.4.1" }]
---
apiVersion: batch/v1
kind: Job
metadata:
  name: warm-up
  annotations:
    helm.sh/hook: post-install,post-upgrade
    kubeneeds.io/needs: service/api
spec:
  template:
    metadata:
      labels: { app: warm-up }
    spec:
      restartPolicy: Never
      containers: [{ name: main, image: "registry.example.com/shop/app:2.4.1" }]
---
apiVersion: batch/v1
kind: Job
metadata:
  name: smoke
  annotations:
    helm.sh/hook: test
    kubeneeds.io/needs: service/api
spec:
  template:
    metadata:
      labels: { app: smoke }
    spec:
      restartPolicy: Never
      containers: [{ name: main, image: "registry.example.com/shop/app:2.4.1" }]
