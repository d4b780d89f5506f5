# The chart's claims, marked so that they outlast the retry. Argo CD deploys these in the place of the chart's.
# An edit of ../values.yaml does not reach them, so make it here too.
# +argocd:skip-file-rendering
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: soak-retry1-results
  annotations:
    argocd.argoproj.io/sync-options: Delete=false
spec:
  accessModes:
    - ReadWriteOnce
  resources:
    requests:
      storage: 1Gi
