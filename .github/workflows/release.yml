# Run it by hand on the branch to release. For version 1.2.3 in src/turngate/version.py, it
# publishes the image as 1.2.3, 1.2 and 1, and then makes the tags v1.2.3, v1.2 and v1. They are on
# a commit of their own, whose action.yml names the image by digest. Branches go on building it.
#
# Set the repository variable IMAGE_REGISTRY to the registry's host. GitHub's own takes the
# workflow's token. For another, also set the variable IMAGE_USER and the secret IMAGE_TOKEN.
name: Release

on: workflow_dispatch

concurrency: release

permissions:
  contents: read

env:
  REGISTRY: ${{ vars.IMAGE_REGISTRY }}
  LOGIN: ${{ vars.IMAGE_USER || github.actor }}

jobs:
  checks:
    uses: ./.github/workflows/checks.yml

  image:
    needs: checks
    strategy:
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm]
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 20
    permissions:
      contents: read
      packages: write
    outputs:
      version: ${{ steps.version.outputs.version }}
    steps:
      - uses: actions/checkout@v7
        with:
          fetch-depth: 0
          persist-credentials: false
      - name: Build
        run: |
          : "${REGISTRY:?set the repository variable IMAGE_REGISTRY}"
          docker build --tag turngate \
            --label "org.opencontainers.image.source=$GITHUB_SERVER_URL/$GITHUB_REPOSITORY" \
            --label "org.opencontainers.image.revision=$GITHUB_SHA" .
      - name: The image's version is a new one
        id: version
        run: |
          built=$(docker run --rm --entrypoint /opt/turngate/bin/turngate turngate --version)
          version=${built#turngate }
          if git show-ref --quiet --verify "refs/tags/v$version"; then
            echo "::error::v$version is released already; raise VERSION in src/turngate/version.py"
            exit 1
          fi
          echo "version=$version" >>"$GITHUB_OUTPUT"
      - name: Push this architecture's image
        env:
          TOKEN: ${{ secrets.IMAGE_TOKEN || github.token }}
          VERSION: ${{ steps.version.outputs.version }}
        run: |
          docker login "$REGISTRY" --username "$LOGIN" --password-stdin <<<"$TOKEN"
          image="$REGISTRY/${GITHUB_REPOSITORY,,}:$VERSION-$RUNNER_ARCH"
          docker tag turngate "$image"
          docker push "$image"

  release:
    needs: image
    runs-on: ubuntu-latest
    timeout-minutes: 10
    permissions:
      contents: write
      packages: write
    env:
      VERSION: ${{ needs.image.outputs.version }}
    steps:
      - uses: actions/checkout@v7
      - name: Publish both architectures under one digest
        id: publish
        env:
          TOKEN: ${{ secrets.IMAGE_TOKEN || github.token }}
        run: |
          docker login "$REGISTRY" --username "$LOGIN" --password-stdin <<<"$TOKEN"
          image="$REGISTRY/${GITHUB_REPOSITORY,,}"
          docker buildx imagetools create --tag "$image:$VERSION" --tag "$image:${VERSION%.*}" \
            --tag "$image:${VERSION%%.*}" "$image:$VERSION-X64" "$image:$VERSION-ARM64"
          manifest=$(docker buildx imagetools inspect "$image:$VERSION" --format '{{json .Manifest}}')
          echo "image=$image@$(jq --raw-output .digest <<<"$manifest")" >>"$GITHUB_OUTPUT"
          docker logout "$REGISTRY"
      - name: Tag a commit that names the image
        env:
          IMAGE: ${{ steps.publish.outputs.image }}
        run: |
          if ! docker pull --quiet "$IMAGE"; then
            echo "::error::Users' jobs could not pull $IMAGE. Make it public, and rerun this job"
            exit 1
          fi
          sh image/tag-release.sh "$VERSION" "$IMAGE"
