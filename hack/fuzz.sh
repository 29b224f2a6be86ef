#!/usr/bin/env bash
# Runs each fuzz target whose name matches $1 for the time $2. Go fuzzes one target at a time.
set -uo pipefail
cd "$(dirname "$0")/.." || exit

status=0
while IFS=: read -r file declaration; do
	target=${declaration#func }
	[[ $target =~ $1 ]] || continue
	echo "== $target in ${file%/*}"
	go test -run '^$' -fuzz "^$target\$" -fuzztime "$2" -fuzzminimizetime 5s "./${file%/*}" | tail -n 30 | awk '/^fuzz: elapsed/ {last = $0; next} {rest = rest $0 "\n"} END {printf "%s\n%s", last, rest}' || status=1
done < <(git grep -oE '^func Fuzz[A-Za-z0-9]*' -- '*_test.go')
exit $status
