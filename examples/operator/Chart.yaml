apiVersion: v2
name: greeter
description: A small operator and five of its resources. See docs/guides/operators.md.
version: 1.0.0
