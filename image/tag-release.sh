#!/bin/sh
# tag-release.sh VERSION IMAGE@DIGEST
# Pushes the release's tags, on a commit beside the branch whose action.yml pulls that image.
set -eu
version=$1 image=$2

fail() {
  echo "tag-release.sh: $1" >&2
  exit 1
}
echo "$version" | grep -Eqx '[0-9]+\.[0-9]+\.[0-9]+' || fail "$version is not a version like 1.2.3"
echo "$image" | grep -Eqx '[A-Za-z0-9._:/-]+@sha256:[0-9a-f]{64}' || fail "$image has no digest"
grep -qx '  image: Dockerfile' action.yml || fail "action.yml has no line 'image: Dockerfile'"

git switch --quiet --detach
sed -i "s|^  image: Dockerfile\$|  image: docker://$image|" action.yml
git -c user.name='github-actions[bot]' \
  -c user.email='41898282+github-actions[bot]@users.noreply.github.com' \
  commit --quiet --message "Release $version" action.yml
# The short tags move. The full one never does, and if it is there already, none is pushed.
git push --quiet --atomic origin "HEAD:refs/tags/v$version" \
  "+HEAD:refs/tags/v${version%.*}" "+HEAD:refs/tags/v${version%%.*}"
