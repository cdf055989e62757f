apiVersion: v2
name: ration
description: Rate limiter
type: application
version: 1.0.0
appVersion: 1.0.0
kubeVersion: ">=1.25.0-0"
