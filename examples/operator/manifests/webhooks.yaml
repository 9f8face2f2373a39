apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata: { name: greeter }
webhooks:
  - name: mutate.greeter.example.com
    failurePolicy: Fail
    sideEffects: None
    admissionReviewVersions: [v1]
    clientConfig:
      service: { name: greeter, namespace: greeter, path: /mutate }
    rules:
      - { apiGroups: [greeter.example.com], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [greetings] }
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: { name: greeter }
webhooks:
  - name: validate.greeter.example.com
    failurePolicy: Fail
    sideEffects: None
    admissionReviewVersions: [v1]
    clientConfig:
      service: { name: greeter, namespace: greeter, path: /validate }
    rules:
      - { apiGroups: [greeter.example.com], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [greetings] }
