"""Flux and Argo CD behind one protocol, rendering with Helm and kustomize, and the proof that a retry is safe."""
