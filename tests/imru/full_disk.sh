#!/bin/bash
# A full disk costs neither the last good checkpoint nor the job. The disk is a tmpfs in a mount namespace of its own.
if [[ -z ${IN_NAMESPACE:-} ]]; then
    for flags in -m -rm; do
        unshare $flags mount -t tmpfs none /tmp 2>/dev/null && IN_NAMESPACE=1 exec unshare $flags "$0" "$@"
    done
    echo "skipped: this user cannot mount a tmpfs"
    exit 77
fi
source "$(dirname "$0")/common.sh"
mkdir disk
mount -t tmpfs -o size=64k none disk
trap 'umount disk; rm -rf "$scratch"' EXIT

job 1 2 checkpoint=disk/saved term:map:2:0:0
cp disk/saved good
exits 1 cp /dev/zero disk/ballast

job 0 2 resume=disk/saved checkpoint=disk/saved every=1
printed "0: right from round 2"
equal "$(lines 'cannot write the checkpoint disk/saved: No space left on device; the job goes on')" 1

job 1 2 resume=disk/saved checkpoint=disk/saved term:map:5:0:0
equal "$(lines 'status 3, .*cannot write the checkpoint disk/saved: No space left on device')" 2

cmp good disk/saved
equal "$(echo disk/*)" "disk/ballast disk/saved"
