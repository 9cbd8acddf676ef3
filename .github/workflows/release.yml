# A tag such as v1.2.3 publishes the image as 1.2.3, 1.2 and 1.
#
# Set the repository variable IMAGE_REGISTRY to the registry's host. GitHub's own takes the
# workflow's token. For another, also set the variable IMAGE_USER and the secret IMAGE_TOKEN.
name: Release

on:
  push:
    tags: ["v[0-9]+.[0-9]+.[0-9]+"]

permissions:
  contents: read

jobs:
  checks:
    uses: ./.github/workflows/checks.yml

  image:
    needs: checks
    runs-on: ubuntu-latest
    timeout-minutes: 20
    permissions:
      contents: read
      packages: write
    env:
      REGISTRY: ${{ vars.IMAGE_REGISTRY }}
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - name: Build
        run: |
          : "${REGISTRY:?set the repository variable IMAGE_REGISTRY}"
          docker build --tag turngate \
            --label "org.opencontainers.image.source=$GITHUB_SERVER_URL/$GITHUB_REPOSITORY" \
            --label "org.opencontainers.image.revision=$GITHUB_SHA" .
      - name: The image has the tag's version
        run: |
          built=$(docker run --rm --entrypoint /opt/turngate/bin/turngate turngate --version)
          if [ "$built" != "turngate ${GITHUB_REF_NAME#v}" ]; then
            echo "::error::The tag is $GITHUB_REF_NAME, but the image holds $built"
            exit 1
          fi
      - name: Publish
        env:
          LOGIN: ${{ vars.IMAGE_USER || github.actor }}
          TOKEN: ${{ secrets.IMAGE_TOKEN || github.token }}
        run: |
          docker login "$REGISTRY" --username "$LOGIN" --password-stdin <<<"$TOKEN"
          image="$REGISTRY/${GITHUB_REPOSITORY,,}"
          version=${GITHUB_REF_NAME#v}
          for tag in "$version" "${version%.*}" "${version%%.*}"; do
            docker tag turngate "$image:$tag"
            docker push "$image:$tag"
          done
