apiVersion: batch/v1
kind: Job
metadata:
  name: report
  annotations:
    kubeneeds.io/mode: reject
    kubeneeds.io/needs: |
      service/postgres
      configmap/report-settings
spec:
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: report
          image: shop/report:1
