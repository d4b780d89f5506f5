apiVersion: v2
name: gitgen
description: Runs `gitgen watch` in a cluster, with read-only access to it
type: application
version: 0.3.0
appVersion: 0.3.0
