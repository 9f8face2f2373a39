# A shop of five services, as it was written before kubeneeds: each waits for the others in init containers.
# To see the plan, and then install the shop with needs in their place:
#   kubeneeds adopt -f examples/adopt/shop.yaml
#   kubeneeds adopt -f examples/adopt/shop.yaml -o yaml | kubectl apply -f -
# The shop's own images are made up, so run it in the sandbox, which pulls none.
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: postgres
spec:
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
  name: redis
spec:
  selector:
    matchLabels: { app: redis }
  template:
    metadata:
      labels: { app: redis }
    spec:
      containers:
        - name: redis
          image: redis:7
          readinessProbe:
            exec: { command: [redis-cli, ping] }
---
apiVersion: v1
kind: Service
metadata:
  name: redis
spec:
  selector: { app: redis }
  ports:
    - port: 6379
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: catalog
spec:
  selector:
    matchLabels: { app: catalog }
  template:
    metadata:
      labels: { app: catalog }
    spec:
      initContainers:
        - name: wait-for-postgres
          image: postgres:17
          command: [sh, -c, "until pg_isready -h postgres; do sleep 2; done"]
      containers:
        - name: catalog
          image: shop/catalog:1
          env:
            - { name: DATABASE_URL, value: "postgres://postgres:5432/catalog" }
            - { name: CACHE_HOST, value: redis }
          readinessProbe:
            httpGet: { path: /healthz, port: 8080 }
---
apiVersion: v1
kind: Service
metadata:
  name: catalog
spec:
  selector: { app: catalog }
  ports:
    - port: 8080
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: orders
spec:
  selector:
    matchLabels: { app: orders }
  template:
    metadata:
      labels: { app: orders }
    spec:
      initContainers:
        - name: wait-for-stores
          image: busybox:1.37
          command: [sh, /scripts/wait.sh, postgres:5432, redis:6379]
          volumeMounts:
            - { name: scripts, mountPath: /scripts }
      containers:
        - name: orders
          image: shop/orders:1
          readinessProbe:
            httpGet: { path: /healthz, port: 8080 }
      volumes:
        - name: scripts
          configMap: { name: wait-script }
---
apiVersion: v1
kind: Service
metadata:
  name: orders
spec:
  selector: { app: orders }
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
        - name: wait-for-catalog
          image: wait4x/wait4x:3
          args: [http, "http://catalog:8080/healthz", --expect-status-code, "200"]
        - name: wait-for-orders
          image: curlimages/curl:8.11.0
          env:
            - { name: ORDERS_URL, value: "http://orders:8080" }
          command:
            - sh
            - -c
            - |
              while [ "$(curl -s -o /dev/null -w '%{http_code}' "$ORDERS_URL/healthz")" != 200 ]; do
                echo "orders is not up yet"
                sleep 5
              done
      containers:
        - name: web
          image: shop/web:1
          readinessProbe:
            httpGet: { path: /healthz, port: 8080 }
---
apiVersion: v1
kind: Service
metadata:
  name: web
spec:
  selector: { app: web }
  ports:
    - port: 8080
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: wait-script
data:
  wait.sh: |
    for address in "$@"; do
      until nc -z "${address%:*}" "${address#*:}"; do sleep 1; done
    done
