# This folder holds records only. Without this file, Flux would read them as manifests.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: []
