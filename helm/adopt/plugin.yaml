# A post-renderer for Helm 4. It runs the kubeneeds on your PATH, with any --post-renderer-args added.
#   helm plugin install "$(npm root -g)/kubeneeds/helm/adopt"
#   helm install shop ./chart -n shop --post-renderer kubeneeds-adopt
apiVersion: v1
type: postrenderer/v1
name: kubeneeds-adopt
version: 1.0.0
runtime: subprocess
runtimeConfig:
  platformCommand:
    - command: kubeneeds
      args: [adopt, --filename=-, --output=yaml]
