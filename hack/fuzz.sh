#!/usr/bin/env bash
# Runs each fuzz target whose name matches $1 for the time $2. Go fuzzes one target at a time.
set -uo pipefail
cd "$(dirname "$0")/.." || exit
program=$(mktemp)
trap 'rm -f "$program"' EXIT

status=0
while IFS=: read -r file declaration; do
	target=${declaration#func } package=${file%/*}
	[[ $target =~ $1 ]] || continue
	echo "== $target in $package"
	# `go test -fuzz` would instrument Kubernetes too, which takes long to build and guides the search nowhere useful.
	go test -c -o "$program" -gcflags='whyslow.dev/whyslow/...=-d=libfuzzer' "./$package" &&
		(cd "$package" && "$program" -test.run '^$' -test.fuzz "^$target\$" -test.fuzztime "$2" -test.fuzzminimizetime 5s \
			-test.fuzzcachedir "$(go env GOCACHE)/fuzz/whyslow.dev/whyslow/$package" </dev/null 2>&1) |
		awk '/^fuzz: elapsed/ {progress = $0; next} {print} END {print progress}' || status=1
done < <(git grep -oE '^func Fuzz[A-Za-z0-9]*' -- '*_test.go')
exit $status
