apiVersion: greeter.example.com/v1
kind: Greeting
metadata: { name: north, namespace: greeter }
spec: { to: north }
---
apiVersion: greeter.example.com/v1
kind: Greeting
metadata: { name: south, namespace: greeter }
spec: { to: south }
---
apiVersion: greeter.example.com/v1
kind: Greeting
metadata: { name: east, namespace: greeter }
spec: { to: east }
---
apiVersion: greeter.example.com/v1
kind: Greeting
metadata: { name: west, namespace: greeter }
spec: { to: west }
---
apiVersion: greeter.example.com/v1
kind: Greeting
metadata: { name: world, namespace: greeter }
spec: { to: world }
