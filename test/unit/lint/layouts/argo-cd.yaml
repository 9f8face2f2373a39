# A sound Argo CD Application, whose order in the file is the reverse of its order in a sync.
apiVersion: batch/v1
kind: Job
metadata:
  name: smoke
  annotations:
    argocd.argoproj.io/hook: PostSync
    kubeneeds.io/needs: service/api
spec:
  template:
    metadata:
      labels: { app: smoke }
    spec:
      restartPolicy: Never
      containers: [{ name: main, image: "registry.example.com/shop/app:2.4.1" }]
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: api
  annotations:
    argocd.argoproj.io/sync-wave: "2"
    kubeneeds.io/mode: reject
    kubeneeds.io/needs: service/postgres, queue/orders, job/migrate --same-image
spec:
  selector:
    matchLabels: { app: api }
  template:
    metadata:
      labels: { app: api }
    spec:
      containers: [{ name: main, image: "registry.example.com/shop/app:2.4.1" }]
---
apiVersion: v1
kind: Service
metadata:
  name: api
  annotations:
    argocd.argoproj.io/sync-wave: "2"
spec:
  selector: { app: api }
  ports: [{ port: 443 }]
---
apiVersion: batch/v1
kind: Job
metadata:
  name: migrate
  annotations:
    argocd.argoproj.io/sync-wave: "1"
    argocd.argoproj.io/hook: Sync
    argocd.argoproj.io/hook-delete-policy: BeforeHookCreation
    kubeneeds.io/needs: service/postgres
spec:
  template:
    metadata:
      labels: { app: migrate }
    spec:
      restartPolicy: Never
      containers: [{ name: main, image: "registry.example.com/shop/app:2.4.1" }]
---
apiVersion: shop.example.com/v1
kind: Queue
metadata:
  name: orders
  annotations:
    argocd.argoproj.io/sync-wave: "1"
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: postgres
spec:
  selector:
    matchLabels: { app: postgres }
  template:
    metadata:
      labels: { app: postgres }
    spec:
      containers: [{ name: main, image: "postgres:17" }]
---
apiVersion: v1
kind: Service
metadata:
  name: postgres
spec:
  selector: { app: postgres }
  ports: [{ port: 443 }]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: queues
webhooks:
  - name: queues.shop.example.com
    clientConfig:
      service: { name: operator, namespace: default }
    rules:
      - { operations: [CREATE], apiGroups: [shop.example.com], apiVersions: [v1], resources: [queues] }
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: operator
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
apiVersion: v1
kind: Service
metadata:
  name: operator
spec:
  selector: { app: operator }
  ports: [{ port: 443 }]
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: queues.shop.example.com
  annotations:
    argocd.argoproj.io/sync-wave: "-1"
spec:
  group: shop.example.com
  scope: Namespaced
  names: { kind: Queue, plural: queues }
  versions: [{ name: v1, served: true, storage: true }]
---
apiVersion: batch/v1
kind: Job
metadata:
  name: backup
  annotations:
    argocd.argoproj.io/hook: PreSync
    kubeneeds.io/needs: service/postgres --optional
spec:
  template:
    metadata:
      labels: { app: backup }
    spec:
      restartPolicy: Never
      containers: [{ name: main, image: "registry.example.com/shop/app:2.4.1" }]
