"""Retry only the failed Kubernetes Jobs of a Helm release, as a GitOps commit. The API is gitgen.api."""
