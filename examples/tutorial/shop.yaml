# The application of docs/tutorial.md, as it was written before kubeneeds: web waits for api, and api for postgres.
# Its own images are made up, so run it in the sandbox, which pulls none.
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: postgres
spec:
  serviceName: postgres
  selector:
    matchLabels: { app: postgres }
  template:
    metadata:
      labels: { app: postgres }
    spec:
      containers:
        - name: postgres
          image: postgres:17
          readinessProbe:
            exec: { command: [pg_isready] }
          volumeMounts:
            - { name: data, mountPath: /var/lib/postgresql/data }
      volumes:
        - name: data
          persistentVolumeClaim: { claimName: postgres-data }
---
apiVersion: v1
kind: Service
metadata:
  name: postgres
spec:
  selector: { app: postgres }
  ports:
    - port: 5432
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: api
spec:
  selector:
    matchLabels: { app: api }
  template:
    metadata:
      labels: { app: api }
    spec:
      initContainers:
        - name: wait-for-postgres
          image: busybox:1.37
          command: [sh, -c, "until nc -z postgres 5432; do sleep 2; done"]
      containers:
        - name: api
          image: shop/api:1
          readinessProbe:
            httpGet: { path: /healthz, port: 8080 }
---
apiVersion: v1
kind: Service
metadata:
  name: api
spec:
  selector: { app: api }
  ports:
    - port: 8080
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
spec:
  selector:
    matchLabels: { app: web }
  template:
    metadata:
      labels: { app: web }
    spec:
      initContainers:
        - name: wait-for-api
          image: curlimages/curl:8.11.0
          command: [sh, -c, "until curl -fs http://api:8080/healthz; do sleep 2; done"]
      containers:
        - name: web
          image: shop/web:1
