- kustomize:
    patches:
    - patch: "apiVersion: v1\nkind: PersistentVolumeClaim\nmetadata:\n  name: any\n\
        \  annotations:\n    helm.sh/resource-policy: keep\n"
      target:
        kind: PersistentVolumeClaim
