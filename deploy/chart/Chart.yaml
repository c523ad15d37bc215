apiVersion: v2
name: hookpost
description: Sends your product's webhooks, and takes in other senders'
version: 0.3.0
appVersion: 0.3.0
kubeVersion: ">=1.25.0-0"
