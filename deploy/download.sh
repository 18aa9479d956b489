#!/usr/bin/env bash
# Usage: download.sh URL@TAG FOLDER
# Puts the program from a repository's release into a folder. If that fails, the caller builds it from source.
set -euo pipefail
repository=${1%@*} tag=${1##*@} folder=$2

# A branch or a commit has no release.
[[ $tag =~ ^v[0-9]+\.[0-9]+\.[0-9]+ ]] || exit 1

# These are the names that .goreleaser.yaml gives.
system=$(uname -s | tr '[:upper:]' '[:lower:]')
processor=$(uname -m | sed 's/x86_64/amd64/; s/aarch64/arm64/')
archive=threadsmith_${tag#v}_${system}_$processor.tar.gz
checksums=threadsmith_${tag#v}_checksums.txt

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
fetch() { curl --fail --silent --location --connect-timeout 10 --max-time 120 --output "$scratch/$2" "$1/$2"; }

# The first address is GitHub's and Gitea's, and the second is GitLab's.
for release in "${repository%.git}/releases/download/$tag" "${repository%.git}/-/releases/$tag/downloads"; do
	if ! fetch "$release" "$checksums" || ! fetch "$release" "$archive"; then
		continue
	fi
	sum=$(sha256sum <"$scratch/$archive")
	if ! grep -qxF "${sum%% *}  $archive" "$scratch/$checksums"; then
		echo "$release/$archive does not match its checksum, and is not used." >&2
		continue
	fi
	tar -xzf "$scratch/$archive" -C "$scratch" threadsmith
	mkdir -p "$folder"
	mv "$scratch/threadsmith" "$folder/"
	exit 0
done
echo "No release of $tag could be downloaded from $repository." >&2
exit 1
