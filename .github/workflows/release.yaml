name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

env:
  IMAGE: ${{ vars.REGISTRY || 'ghcr.io' }}/${{ github.repository }}

jobs:
  check:
    uses: ./.github/workflows/ci.yaml

  build:
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    steps:
      - uses: actions/checkout@11bd71901bbe5b1630ceea73d27597364c9af683 # v4.2.2
        with:
          persist-credentials: false
      - uses: actions/setup-node@49933ea5288caeca8642d1e84afbd3f7d6820020 # v4.4.0
        with:
          node-version: 20
      - run: npm ci
      - run: npm run release -- --image "$IMAGE" --tag "$GITHUB_REF_NAME" --repository "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY"
      - uses: actions/upload-artifact@ea165f8d65b6e75b540449e92b4886f43607fa02 # v4.6.2
        with:
          name: release
          path: release
          overwrite: true

  # Only this job may write. It runs the project's dependencies only inside the image build, which gets no credential.
  publish:
    needs: [check, build]
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    permissions:
      contents: write
      packages: write
      # For npm's trusted publishing.
      id-token: write
    env:
      REGISTRY_USER: ${{ vars.REGISTRY_USER || github.actor }}
    steps:
      - uses: actions/checkout@11bd71901bbe5b1630ceea73d27597364c9af683 # v4.2.2
        with:
          persist-credentials: false
      - uses: actions/setup-node@49933ea5288caeca8642d1e84afbd3f7d6820020 # v4.4.0
        with:
          # Trusted publishing takes npm 11.5.1, which Node 20 does not have.
          node-version: 24
          check-latest: true
      - uses: actions/download-artifact@d3f86a106a0bac45b974a628896c90dbdf5c8093 # v4.3.0
        with:
          name: release
          path: release
      - run: buildah unshare scripts/release/image.sh --label "org.opencontainers.image.source=$GITHUB_SERVER_URL/$GITHUB_REPOSITORY"
      # npm comes first, so that nothing is published until it trusts this workflow.
      - run: scripts/release/publish.sh npm release
      - run: scripts/release/publish.sh image release
        env:
          # The job's own token goes to GitHub's registry only.
          REGISTRY_TOKEN: ${{ !vars.REGISTRY && github.token || secrets.REGISTRY_TOKEN }}
      - run: scripts/release/publish.sh chart release
        env:
          REGISTRY_TOKEN: ${{ !vars.REGISTRY && github.token || secrets.REGISTRY_TOKEN }}
      - run: scripts/release/publish.sh github release
        env:
          GH_TOKEN: ${{ github.token }}
