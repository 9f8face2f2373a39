# The claim that shop.yaml lacks. The sandbox has no provisioner, so the volume comes with it.
---
apiVersion: v1
kind: PersistentVolume
metadata:
  name: tutorial-postgres
spec:
  accessModes: [ReadWriteOnce]
  capacity: { storage: 1Gi }
  hostPath: { path: /data/tutorial-postgres }
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: postgres-data
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests: { storage: 1Gi }
  storageClassName: ""
  volumeName: tutorial-postgres
