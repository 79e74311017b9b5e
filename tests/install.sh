#!/usr/bin/env bash
# Each way to install must give a binary that plans outside the checkout. Debug builds keep this quick.
set -euo pipefail
cd "$(dirname "$0")/.."
checkout=$PWD
build=$(realpath -m "${CARGO_TARGET_DIR:-target}")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# installs NAME ARGUMENTS...: runs `cargo install` with the arguments, then the binary in an empty folder.
installs() {
    local root=$work/$1 rankfile
    shift
    cargo install --quiet --debug --root "$root" --target-dir "$build/install" "$@"
    rankfile=$(cd "$root" && env -i bin/rankplan plan --node summit --hosts n1 --format erf 2>/dev/null)
    [[ $rankfile == *'rank: 5: { hostname: n1; cpu: {140-167} ; gpu: {5} ; mem: * }' ]]
    echo "installed from ${root##*/}: plans"
}

installs path --locked --path cli
installs git --locked --git "file://$checkout" rankplan

cargo package --quiet --locked --allow-dirty --no-verify --package rankplan-core --package rankplan
for crate in "$build"/package/rankplan-*.crate; do
    tar -xzf "$crate" -C "$work"
done
# The packaged core stands in for the one that a registry would serve.
installs crates --path "$work"/rankplan-[0-9]* --config "patch.crates-io.rankplan-core.path='$(echo "$work"/rankplan-core-*)'"
