# The labels of the example workflow's runners. Copy this file to .github/.
self-hosted-runner:
  labels: [nvidia, amd]
